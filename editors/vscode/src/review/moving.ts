// Going from change to change, through every file that has one.
import * as vscode from "vscode";
import type { HunkView } from "../protocol";
import { fileOf, showDiff } from "./diffs";
import { hunksAt } from "./layout";
import { keyOf, type Change, type Waiting } from "./waiting";

const PLACING_MS = 10_000;

/** Several, where sessions propose changes to the same lines. */
export function changesAtCursor(waiting: Waiting): Change[] {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return [];
  const { uri, lineCount } = editor.document;
  const keys = hunksAt(waiting.hunks(uri), editor.selection.active.line, lineCount).map(keyOf);
  return keys.length
    ? waiting.changes.filter((one) => keys.includes(keyOf(one)))
    : waiting.wholeFile(fileOf(uri));
}

/** False if there is no change to go to. */
export async function goToChange(waiting: Waiting, step: 1 | -1): Promise<boolean> {
  const editor = vscode.window.activeTextEditor;
  // Files come in the order of the cards. One that is all answered keeps its place there.
  const paths = new Set(waiting.approvals.flatMap(({ items }) => items.map(({ path }) => path)));
  const ranks = new Map([...paths].map((path, rank) => [path, rank]));
  const file = editor && fileOf(editor.document.uri);
  const path =
    waiting.changes.find(({ uri }) => uri.toString() === file?.toString())?.item.path ?? file?.fsPath;
  const here = {
    file: (path === undefined ? undefined : ranks.get(path)) ?? -1,
    line: editor?.selection.active.line ?? 0,
  };
  const current = changesAtCursor(waiting);
  const order = (a: typeof here, b: typeof here) => step * (a.file - b.file || a.line - b.line);
  const places = waiting.changes
    .map((change) => ({ file: ranks.get(change.item.path) ?? 0, line: change.hunk?.line ?? 0, change }))
    .sort(order);
  const next = places.find((place) => !current.includes(place.change) && order(place, here) > 0) ?? places[0];
  if (!next) return false;
  await reveal(next.change);
  return true;
}

/** Goes to its first change. The hunks come a moment after the reply that names the approval. */
export async function goToApproval(waiting: Waiting, approvalId: string): Promise<void> {
  const first = () => waiting.changesOf(approvalId)[0];
  const isPlaced = (change?: Change) => change && (change.hunk ?? change.item.type !== "edit");
  if (!isPlaced(first()))
    await new Promise<void>((resolve) => {
      const timer = setTimeout(done, PLACING_MS);
      const listener = waiting.onDidChange(() => isPlaced(first()) && done());
      function done(): void {
        clearTimeout(timer);
        listener.dispose();
        resolve();
      }
    });
  const change = first();
  if (change) await reveal(change);
}

async function reveal({ uri, hunk, item, applied }: Change): Promise<void> {
  if (hunk) await revealHunk(uri, hunk);
  else if (item.type === "move")
    await vscode.commands.executeCommand("vscode.open", applied ? vscode.Uri.file(item.to) : uri);
  else await showDiff(uri);
}

/** Its beginning comes to the top, since a tall box would otherwise run off the screen, above or below. */
async function revealHunk(uri: vscode.Uri, hunk: HunkView): Promise<void> {
  const at = (line: number) => new vscode.Range(line, 0, line, 0);
  const editor = await vscode.window.showTextDocument(uri, { selection: at(hunk.line) });
  if (hunk.line) editor.revealRange(at(hunk.line - 1), vscode.TextEditorRevealType.AtTop);
  else await vscode.commands.executeCommand("scrollEditorTop");
}
