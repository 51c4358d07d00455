// Marks on the tabs and explorer rows of files that have waiting changes.
import * as vscode from "vscode";
import { plural } from "../common/text";
import { describeWhole, type Waiting } from "./waiting";

export function registerBadges(waiting: Waiting): vscode.Disposable {
  const changed = new vscode.EventEmitter<vscode.Uri[]>();
  let marked: vscode.Uri[] = [];

  function provideFileDecoration(uri: vscode.Uri): vscode.FileDecoration | undefined {
    const item = waiting.wholeFile(uri)[0]?.item;
    const count = waiting.hunks(uri).length;
    const [blue, red] = ["charts.blue", "charts.red"].map((name) => new vscode.ThemeColor(name));
    if (item?.type === "delete") return new vscode.FileDecoration("✕", describeWhole(item), red);
    if (item) return new vscode.FileDecoration(item.to ? "→" : "±", describeWhole(item), blue);
    return count ? new vscode.FileDecoration("±", `${plural(count, "change")} waiting`, blue) : undefined;
  }

  return vscode.Disposable.from(
    waiting.onDidChange(() => changed.fire([...marked, ...(marked = waiting.changedFiles())])),
    vscode.window.registerFileDecorationProvider({
      onDidChangeFileDecorations: changed.event,
      provideFileDecoration,
    }),
  );
}
