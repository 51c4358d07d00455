// Proposed lines, in place. A comment thread is the only thing that VS Code lets an extension put between lines.
import * as path from "node:path";
import * as vscode from "vscode";
import { report } from "../errors";
import type { HunkView } from "../protocol";
import { actionsOf } from "./actions";
import { boxLine, needsBox } from "./layout";
import { captionOf } from "./lenses";
import type { paint } from "./painting";
import { keyOf, type Target, type Waiting } from "./waiting";

/** What a comment shows before it scrolls, unless the user has turned `comments.maxHeight` off. */
const COMMENT_ROWS = 13;

/** What the buttons in a box's title bar are given. */
export type Box = vscode.CommentThread & { target: Target };

export function registerBoxes(waiting: Waiting): vscode.Disposable {
  const controller = vscode.comments.createCommentController("baton", "Baton");
  const boxes = new Map<string, Box>();
  let painter: typeof paint | undefined;

  async function load(): Promise<void> {
    painter = (await import("./painting.js")).paint;
    draw();
  }

  function create(
    editor: vscode.TextEditor,
    hunk: HunkView,
    range: vscode.Range | undefined,
  ): Box | undefined {
    if (!painter) {
      load().catch(report);
      return undefined;
    }
    const { uri, languageId } = editor.document;
    const pages = painter({
      lines: hunk.new,
      languages: [languageId, path.extname(uri.path).slice(1)],
      removed: hunk.applied,
      tabSize: Number(editor.options.tabSize),
      mostRows: vscode.workspace.getConfiguration("comments").get("maxHeight") ? COMMENT_ROWS : Infinity,
    });
    const comments = pages.map(({ first, last, html }) => ({
      author: { name: "" },
      label: pages.length > 1 ? `${first}–${last} of ${hunk.new.length}` : undefined,
      body: Object.assign(new vscode.MarkdownString(html), { supportHtml: true }),
      mode: vscode.CommentMode.Preview,
    }));
    // A thread with no range is about the whole file, and stands above its first line.
    return Object.assign(controller.createCommentThread(uri, range as vscode.Range, comments), {
      target: hunk,
      canReply: false,
      collapsibleState: vscode.CommentThreadCollapsibleState.Expanded,
    });
  }

  function draw(): void {
    const wanted = new Set<string>();
    for (const editor of vscode.window.visibleTextEditors) {
      const { document } = editor;
      waiting.hunks(document.uri).forEach((hunk, index, all) => {
        if (!needsBox(hunk, all) && !(hunk.conflict && hunk.new.length)) return;
        const line = boxLine(hunk, document.lineCount);
        const key = [keyOf(hunk), line === undefined, ...hunk.new].join("\n"); // a redone hunk keeps its number
        wanted.add(key);
        if (boxes.has(key) && waiting.isBehind(document)) return;
        // At the line's end, so that the box comes after all the rows of a wrapped line.
        const end = line === undefined ? undefined : document.lineAt(line).range.end;
        const range = end && new vscode.Range(end, end);
        const box = boxes.get(key) ?? create(editor, hunk, range);
        if (!box) return;
        boxes.set(key, box);
        const label = captionOf(hunk, index, all);
        const change = waiting.find(hunk);
        const state = change
          ? actionsOf(change)
              .map(({ name }) => name)
              .join(" ")
          : "";
        // Every assignment draws the box again.
        if (range && !box.range.isEqual(range)) box.range = range;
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
