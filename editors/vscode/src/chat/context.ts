// What the editor tells the model: attachments, @mentions, and which files are open.
import { readFile, stat } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import type { EditorContext } from "../protocol";
import type { Attachment, Picture } from "../common/messages";
import { mentionsIn, placeOf, type Place } from "../common/places";

const IMAGE_TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
};

export function fileAttachment(uri: vscode.Uri): Attachment {
  return { kind: "file", name: path.basename(uri.fsPath), uri: uri.toString() };
}

export function selectionAttachment(document: vscode.TextDocument, range: vscode.Range): Attachment {
  const startLine = range.start.line;
  const endLine = Math.max(startLine, range.end.line - Number(range.end.character === 0));
  const lines = startLine === endLine ? startLine + 1 : `${startLine + 1}-${endLine + 1}`;
  return {
    kind: "selection",
    name: `${path.basename(document.fileName)}:${lines}`,
    selection: { uri: document.uri.toString(), startLine, endLine, text: document.getText(range) },
  };
}

export function openFiles(): vscode.Uri[] {
  return vscode.window.tabGroups.all
    .flatMap((group) => group.tabs)
    .flatMap(({ input }) =>
      input instanceof vscode.TabInputText && input.uri.scheme === "file" ? input.uri : [],
    );
}

export function editorContext(attachments: Attachment[]): EditorContext {
  const active = vscode.window.activeTextEditor?.document.uri;
  const selections = attachments.flatMap((one) => (one.kind === "selection" ? one.selection : []));
  return {
    activeFile: active?.scheme === "file" ? active.toString() : undefined,
    openFiles: [...new Set(openFiles().map(String))],
    selections: [...new Map(selections.map((one) => [JSON.stringify(one), one])).values()],
    files: [...new Set(attachments.flatMap((one) => (one.kind === "file" ? one.uri : [])))],
  };
}

/** The files, folders and lines that `@` names. A word that names none is just a word. */
export async function mentioned(text: string, root: string): Promise<Attachment[]> {
  const found = [];
  for (const place of mentionsIn(text)) {
    const file = path.resolve(root, place.path);
    if (await stat(file).catch(() => undefined)) found.push(await attachmentAt(vscode.Uri.file(file), place));
  }
  return found;
}

/** An attachment of an earlier prompt, with its present text. */
export function attachmentFrom(address: string): Promise<Attachment> {
  const uri = vscode.Uri.parse(address);
  return attachmentAt(uri.with({ fragment: "" }), placeOf(`file#${uri.fragment}`));
}

/** A buffer that is no file cannot be read by the server, so its text is sent. */
export async function attachmentAt(
  uri: vscode.Uri,
  { first, last }: Partial<Place> = {},
): Promise<Attachment> {
  if (uri.scheme === "file" && !first) return fileAttachment(uri);
  const document = await vscode.workspace.openTextDocument(uri);
  const range = new vscode.Range((first ?? 1) - 1, 0, last ?? first ?? document.lineCount, 0);
  return selectionAttachment(document, document.validateRange(range));
}

export async function pictureIn(attachment: Attachment): Promise<Picture | undefined> {
  if (attachment.kind !== "file") return undefined;
  const file = vscode.Uri.parse(attachment.uri).fsPath;
  const mimeType = IMAGE_TYPES[path.extname(file).toLowerCase()];
  return mimeType
    ? { kind: "image", name: attachment.name, mimeType, data: await readFile(file, "base64") }
    : undefined;
}
