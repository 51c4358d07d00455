// Files that live in memory. Only a file system can give VS Code a document that is editable and can be saved.
import * as vscode from "vscode";

function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}

export class Scratch implements vscode.FileSystemProvider {
  readonly onDidChangeFile = new vscode.EventEmitter<vscode.FileChangeEvent[]>().event;
  readonly createDirectory = refuse;
  readonly delete = refuse;
  readonly rename = refuse;
  private readonly files = new Map<string, { content: Uint8Array; permissions?: vscode.FilePermission }>();

  put(uri: vscode.Uri, text: string, permissions?: vscode.FilePermission): void {
    this.files.set(uri.toString(), { content: Buffer.from(text), permissions });
  }

  stat(uri: vscode.Uri): vscode.FileStat {
    const { content, permissions } = this.find(uri);
    return { type: vscode.FileType.File, ctime: 0, mtime: 0, size: content.length, permissions };
  }

  readFile(uri: vscode.Uri): Uint8Array {
    return this.find(uri).content;
  }

  writeFile(uri: vscode.Uri, content: Uint8Array): void {
    this.find(uri).content = content;
  }

  readDirectory(): [] {
    return [];
  }

  watch(): vscode.Disposable {
    return vscode.Disposable.from();
  }

  private find(uri: vscode.Uri) {
    const file = this.files.get(uri.toString());
    if (!file) throw vscode.FileSystemError.FileNotFound(uri);
    return file;
  }
}
