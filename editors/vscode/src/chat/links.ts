// Opening what the transcript points to. A link is a web address or a file, never a command.
import * as path from "node:path";
import * as vscode from "vscode";
import { placeOf } from "../common/places";

export async function openFile(file: string, line?: number): Promise<void> {
  const uri = vscode.Uri.file(file);
  if ((await vscode.workspace.fs.stat(uri)).type & vscode.FileType.Directory) {
    await vscode.commands.executeCommand("revealInExplorer", uri);
  } else {
    const selection = line ? new vscode.Range(line - 1, 0, line - 1, 0) : undefined;
    await vscode.commands.executeCommand("vscode.open", uri, { selection });
  }
}

export async function openLink(href: string, root: string): Promise<void> {
  if (/^(https?|mailto):/i.test(href)) {
    await vscode.env.openExternal(vscode.Uri.parse(href));
    return;
  }
  const place = placeOf(decodeURIComponent(href));
  // On Windows, merely looking at a path that begins with two slashes contacts that host.
  if (place.path && !/^[/\\]{2}/.test(place.path))
    await openFile(path.resolve(root, place.path), place.first);
}

export async function openAttachment(address: string): Promise<void> {
  const uri = vscode.Uri.parse(address);
  if (uri.scheme === "untitled") await vscode.window.showTextDocument(uri.with({ fragment: "" }));
  else if (uri.scheme === "file" && !uri.authority)
    await openFile(uri.fsPath, placeOf(`file#${uri.fragment}`).first);
}
