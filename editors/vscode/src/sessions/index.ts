import * as vscode from "vscode";
import type { Chats } from "../chat/chats";
import type { Conversation } from "../chat/conversation";
import type { ChatView } from "../chat/view";
import { registerCommands } from "../commands";
import { report } from "../errors";
import type { SessionView } from "../protocol";
import type { Waiting } from "../review/waiting";
import type { Server } from "../server/server";
import { openSession } from "./opening";
import { searchSessions } from "./picker";
import { beginInTerminal, resumeInTerminal } from "./terminal";
import { sessionTree } from "./tree";

/** A row of a list. Commands given none act on the session in view. */
type Row = Partial<SessionView> | undefined;

export function registerSessions(
  server: Server,
  chats: Chats,
  view: ChatView,
  waiting: Waiting,
): vscode.Disposable {
  const changed = new vscode.EventEmitter<undefined>();
  server.on("acp/_baton/sessions_changed", () => changed.fire(undefined));
  server.onDidChange(() => changed.fire(undefined));
  const tree = vscode.window.createTreeView("baton.sessions", {
    treeDataProvider: sessionTree(server, changed.event),
  });
  // The badge is the tree's because a webview can have none until it has been opened.
  waiting.onDidChange(
    () => (tree.badge = waiting.count ? { value: waiting.count, tooltip: waiting.summary } : undefined),
  );

  async function target(row: Row): Promise<Pick<SessionView, "sessionId" | "title" | "root">> {
    if (row?.sessionId) return row as SessionView;
    const conversation = await chats.ensure();
    if (!conversation) throw new Error("No session is open.");
    return { sessionId: conversation.id, title: conversation.status?.title ?? "", root: conversation.root };
  }

  async function renameSession(row: Row): Promise<void> {
    const { sessionId, title: value } = await target(row);
    const title = await vscode.window.showInputBox({ prompt: "The session's title", value });
    if (title?.trim()) await server.request("acp/session/set_title", { sessionId, title });
  }

  /** The session in view, if the command is for it and it has no prompt, and so is not stored yet. */
  async function unbegun(row: Row): Promise<Conversation | undefined> {
    const conversation = row?.sessionId ? undefined : await chats.ensure();
    return conversation?.hasBegun ? undefined : conversation;
  }

  async function pin(row: Row, pinned: boolean): Promise<void> {
    const empty = await unbegun(row);
    if (!empty) {
      await server.request("acp/_baton/pin", { sessionId: (await target(row)).sessionId, pinned });
      return;
    }
    empty.toBePinned = pinned;
    empty.notice("info", `This session will ${pinned ? "" : "not "}be pinned when its first prompt is sent.`);
  }

  async function deleteSession(row: Row): Promise<void> {
    const { sessionId, title } = await target(row);
    const question = `Delete ${title ? `“${title}”` : "this session"}?`;
    const detail = "Its history cannot be brought back. Your files stay as they are.";
    if (!(await vscode.window.showWarningMessage(question, { modal: true, detail }, "Delete"))) return;
    await server.request("acp/session/delete", { sessionId });
    await chats.forget(sessionId);
  }

  async function continueInTerminal(row: Row): Promise<void> {
    const empty = await unbegun(row);
    if (empty) await beginInTerminal(server, chats, empty, changed.event);
    else await resumeInTerminal(await target(row));
  }

  return vscode.Disposable.from(
    tree,
    chats.onDidChange((change) => {
      if (!change?.of.toBePinned || !change.of.hasBegun) return;
      change.of.toBePinned = false;
      pin({ sessionId: change.of.id }, true).catch(report);
    }),
    vscode.workspace.onDidChangeWorkspaceFolders(() => changed.fire(undefined)),
    registerCommands({
      newSession: () => chats.startNew().then(() => view.reveal()),
      openSession: (row: SessionView) =>
        openSession(chats, row.sessionId, row.root).then(() => view.reveal()),
      searchSessions: () => searchSessions(server, chats.folder?.uri.fsPath, changed.event),
      pinSession: (row: Row) => pin(row, true),
      unpinSession: (row: Row) => pin(row, false),
      renameSession,
      deleteSession,
      continueInTerminal,
    }),
  );
}
