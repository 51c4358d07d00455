// Marks on the tabs and explorer rows of files that have waiting changes.
import * as vscode from "vscode";
import { plural } from "../common/text";
import { describeWhole, type Waiting } from "./waiting";

export function registerBadges(waiting: Waiting): vscode.Disposable {
  const changed = new vscode.EventEmitter<vscode.Uri[]>();
  let marked: vscode.Uri[] = [];

  function provideFileDecoration(uri: vscode.Uri): vscode.FileDecoration | undefined {
    const [whole] = waiting.wholeFile(uri);
    const count = waiting.hunks(uri).length;
    const [blue, red] = ["charts.blue", "charts.red"].map((name) => new vscode.ThemeColor(name));
    if (whole?.item.type === "delete") return new vscode.FileDecoration("✕", describeWhole(whole), red);
    if (whole) return new vscode.FileDecoration(whole.item.to ? "→" : "±", describeWhole(whole), blue);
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
