import * as vscode from "vscode";
import { plain } from "../labels";
import type { HunkView } from "../protocol";
import { actionsOf } from "./actions";
import { describeHunk } from "./layout";
import { describeWhole, type Change, type Waiting } from "./waiting";

export function registerLenses(waiting: Waiting): vscode.Disposable {
  function provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    const row = (line: number, change: Change | undefined, caption: string) => {
      if (!change) return [];
      const { range } = document.lineAt(Math.min(line, document.lineCount - 1));
      const commands = [
        ...actionsOf(change).map(({ name, icon, title }) => ({
          title: `$(${icon})\u00a0${title}`,
          command: `baton.${name}`,
          arguments: [change],
        })),
        {
          title: plain(caption),
          command: "baton.diffFile",
          arguments: [document.uri],
          tooltip: "Show the diff",
        },
      ];
      return commands.map((command) => new vscode.CodeLens(range, command));
    };
    return [
      ...waiting.wholeFile(document.uri).flatMap((change) => row(0, change, describeWhole(change))),
      // An insertion has no line of its own to carry a lens, and its box has the same buttons.
      ...waiting
        .hunks(document.uri)
        .flatMap((hunk, index, all) =>
          hunk.old.length ? row(hunk.line, waiting.find(hunk), captionOf(hunk, index, all)) : [],
        ),
    ];
  }

  return vscode.languages.registerCodeLensProvider(
    { scheme: "file" },
    { onDidChangeCodeLenses: waiting.onDidChange, provideCodeLenses },
  );
}

export function captionOf(hunk: HunkView, index: number, all: HunkView[]): string {
  return [
    hunk.conflict ? "Conflict: you changed these lines" : describeHunk(hunk),
    all.length > 1 && `${index + 1} of ${all.length}`,
    all.some(({ sessionId }) => sessionId !== hunk.sessionId) && hunk.sessionTitle,
  ]
    .filter(Boolean)
    .join(" · ");
}
