import * as vscode from "vscode";
import { plain } from "../labels";
import type { HunkView } from "../protocol";
import { describeHunk } from "./layout";
import { describeWhole, type Target, type Waiting } from "./waiting";

export function registerLenses(waiting: Waiting): vscode.Disposable {
  function provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    const row = (line: number, target: Target, caption: string, conflict = false) => {
      const { range } = document.lineAt(Math.min(line, document.lineCount - 1));
      const commands = [
        ...(conflict
          ? []
          : [{ title: "$(check)\u00a0Accept", command: "baton.acceptHunk", arguments: [target] }]),
        { title: "$(close)\u00a0Reject", command: "baton.rejectHunk", arguments: [target] },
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
      ...waiting
        .wholeFile(document.uri)
        .flatMap(({ approvalId, number, item }) => row(0, { approvalId, number }, describeWhole(item))),
      // An insertion has no line of its own to carry a lens, and its box has the same buttons.
      ...waiting
        .hunks(document.uri)
        .flatMap((hunk, index, all) =>
          hunk.old.length ? row(hunk.line, hunk, captionOf(hunk, index, all), hunk.conflict) : [],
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
