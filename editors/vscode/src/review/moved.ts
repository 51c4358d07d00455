// A tab follows the file that Baton moves. Left on the old path, saving it would make a second copy.
import { existsSync } from "node:fs";
import * as vscode from "vscode";
import type { Chats } from "../chat/chats";
import { report } from "../errors";
import { extrasOf } from "../common/transcript";
import type { Waiting } from "./waiting";

export function followMoves(waiting: Waiting, chats: Chats): vscode.Disposable {
  /** Where each file is to go. A move that is rejected never removes its file, and so is never followed. */
  const planned = new Map<string, string>();
  const watcher = vscode.workspace.createFileSystemWatcher("**", true, true, false);

  async function follow(gone: vscode.Uri): Promise<void> {
    const to = planned.get(gone.fsPath);
    if (!to || !existsSync(to) || existsSync(gone.fsPath)) return;
    planned.delete(gone.fsPath);
    for (const tab of vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs)) {
      if (!(tab.input instanceof vscode.TabInputText) || tab.input.uri.fsPath !== gone.fsPath || tab.isDirty)
        continue;
      const { viewColumn } = tab.group;
      const { selection } =
        vscode.window.visibleTextEditors.find(({ document }) => document.uri.fsPath === gone.fsPath) ?? {};
      const options = {
        viewColumn,
        selection,
        preview: false,
        preserveFocus: true,
        background: !tab.isActive,
      };
      await vscode.window.tabGroups.close(tab, true);
      await vscode.commands.executeCommand("vscode.open", vscode.Uri.file(to), options);
    }
  }

  return vscode.Disposable.from(
    watcher,
    watcher.onDidDelete((uri) => follow(uri).catch(report)),
    waiting.onDidChange(() => {
      for (const { uri, item, applied } of waiting.changes) {
        if (item.to && applied) planned.set(item.to, uri.fsPath);
        else if (item.to) planned.set(uri.fsPath, item.to);
      }
    }),
    // In a mode that does not ask, a move never waits.
    chats.onDidChange((change) => {
      for (const [from, to] of Object.entries(extrasOf(change?.update ?? {}).moves ?? {}))
        planned.set(from, to);
    }),
  );
}
