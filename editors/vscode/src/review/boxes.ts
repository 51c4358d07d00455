// Proposed lines, in place. A comment thread is the only thing that VS Code lets an extension put between lines.
import * as vscode from "vscode";
import type { HunkView } from "../protocol";
import { actionsOf } from "./actions";
import { boxLine, fenced, needsBox } from "./layout";
import { captionOf } from "./lenses";
import { keyOf, type Target, type Waiting } from "./waiting";

/** What the buttons in a box's title bar are given. */
export type Box = vscode.CommentThread & { target: Target };

export function registerBoxes(waiting: Waiting): vscode.Disposable {
  const controller = vscode.comments.createCommentController("baton", "Baton");
  const boxes = new Map<string, Box>();

  function create({ uri, languageId }: vscode.TextDocument, hunk: HunkView, range: vscode.Range): Box {
    const comment = {
      author: { name: hunk.sessionTitle },
      body: new vscode.MarkdownString(fenced(hunk.new, languageId, hunk.applied ? "-" : "+")),
      mode: vscode.CommentMode.Preview,
    };
    return Object.assign(controller.createCommentThread(uri, range, [comment]), {
      target: hunk,
      canReply: false,
      collapsibleState: vscode.CommentThreadCollapsibleState.Expanded,
    });
  }

  function draw(): void {
    const wanted = new Set<string>();
    for (const { document } of vscode.window.visibleTextEditors) {
      waiting.hunks(document.uri).forEach((hunk, index, all) => {
        if (!needsBox(hunk, all) && !(hunk.conflict && hunk.new.length)) return;
        const key = [keyOf(hunk), ...hunk.new].join("\n"); // a redone hunk keeps its number
        wanted.add(key);
        if (boxes.has(key) && waiting.isBehind(document)) return;
        // At the line's end, so that the box comes after all the rows of a wrapped line.
        const { end } = document.lineAt(boxLine(hunk, document.lineCount)).range;
        const range = new vscode.Range(end, end);
        const box = boxes.get(key) ?? create(document, hunk, range);
        boxes.set(key, box);
        const label = captionOf(hunk, index, all);
        const change = waiting.find(hunk);
        const state = change
          ? actionsOf(change)
              .map(({ name }) => name)
              .join(" ")
          : "";
        // Every assignment draws the box again.
        if (!box.range.isEqual(range)) box.range = range;
        if (box.label !== label) box.label = label;
        if (box.contextValue !== state) box.contextValue = state;
      });
    }
    for (const [key, box] of boxes) {
      if (wanted.has(key)) continue;
      box.dispose();
      boxes.delete(key);
    }
  }

  return vscode.Disposable.from(
    controller,
    waiting.onDidChange(draw),
    vscode.window.onDidChangeVisibleTextEditors(draw),
  );
}
