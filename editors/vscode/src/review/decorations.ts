import * as vscode from "vscode";
import type { HunkView } from "../protocol";
import { swapsOf } from "./layout";
import type { Waiting } from "./waiting";

const color = (name: string) => new vscode.ThemeColor(name);
const rangeBehavior = vscode.DecorationRangeBehavior.ClosedClosed;
const ruler = {
  overviewRulerColor: color("editorOverviewRuler.modifiedForeground"),
  overviewRulerLane: vscode.OverviewRulerLane.Left,
};

const STYLES = {
  removedLines: { isWholeLine: true, backgroundColor: color("diffEditor.removedLineBackground"), ...ruler },
  addedLines: { isWholeLine: true, backgroundColor: color("diffEditor.insertedLineBackground"), ...ruler },
  changedLines: { isWholeLine: true, backgroundColor: color("editor.rangeHighlightBackground"), ...ruler },
  removedText: { backgroundColor: color("diffEditor.removedTextBackground"), textDecoration: "line-through" },
  conflict: {
    isWholeLine: true,
    backgroundColor: color("mergeEditor.conflictingLines.background"),
    ...ruler,
  },
  insertion: ruler,
  proposed: {
    after: {
      color: color("editor.foreground"),
      backgroundColor: color("diffEditor.insertedTextBackground"),
      // High contrast themes have this border in place of the background.
      border: "1px dashed",
      borderColor: color("diffEditor.insertedTextBorder"),
    },
  },
} satisfies Record<string, vscode.DecorationRenderOptions>;

type Marks = Record<keyof typeof STYLES, vscode.DecorationOptions[]>;
const NAMES = Object.keys(STYLES) as (keyof Marks)[];

/** Draws the waiting hunks in every visible editor, leaving its text alone. */
export function registerDecorations(waiting: Waiting): vscode.Disposable {
  const types = NAMES.map(
    (name) =>
      [name, vscode.window.createTextEditorDecorationType({ ...STYLES[name], rangeBehavior })] as const,
  );
  const drawn = new WeakSet<vscode.TextEditor>();

  function draw(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const { document } = editor;
      const hunks = waiting.hunks(document.uri);
      const doomed = waiting
        .wholeFile(document.uri)
        .some(({ item, applied }) => !applied && item.type === "delete");
      const marked = doomed || hunks.length > 0;
      if (drawn.has(editor) ? waiting.isBehind(document) : !marked) continue;
      const marks = marksOf(document, hunks);
      if (doomed) marks.removedLines.push(lines(0, document.lineCount));
      for (const [name, type] of types) editor.setDecorations(type, marks[name]);
      if (marked) drawn.add(editor);
      else drawn.delete(editor);
    }
  }

  return vscode.Disposable.from(
    waiting.onDidChange(draw),
    vscode.window.onDidChangeVisibleTextEditors(draw),
    ...types.map(([, type]) => type),
  );
}

function lines(first: number, count: number): vscode.DecorationOptions {
  return { range: new vscode.Range(first, 0, first + Math.max(count, 1) - 1, 0) };
}

function marksOf(document: vscode.TextDocument, hunks: HunkView[]): Marks {
  const marks = Object.fromEntries(NAMES.map((name) => [name, []])) as unknown as Marks;
  for (const hunk of hunks) {
    const own = lines(Math.min(hunk.line, document.lineCount - 1), hunk.old.length);
    const swaps = hunk.conflict ? undefined : swapsOf(hunk, hunks);
    if (hunk.conflict) marks.conflict.push(own);
    else if (swaps) marks.changedLines.push(own);
    else if (hunk.old.length) marks[hunk.applied ? "addedLines" : "removedLines"].push(own);
    else marks.insertion.push(own);
    for (const { line, start, end, text } of swaps ?? []) {
      if (start < end) marks.removedText.push({ range: new vscode.Range(line, start, line, end) });
      const after = { contentText: text.replace(/[ \t]/g, "\u00a0") };
      if (text)
        marks.proposed.push({ range: new vscode.Range(line, end, line, end), renderOptions: { after } });
    }
  }
  return marks;
}
