import * as vscode from "vscode";
import { registerChat } from "./chat";
import { Chats } from "./chat/chats";
import { ChatView } from "./chat/view";
import { registerCommands } from "./commands";
import { registerReview } from "./review";
import { Waiting } from "./review/waiting";
import { Server } from "./server/server";
import { registerSessions } from "./sessions";
import { registerTasks } from "./tasks";
import { registerAlerts } from "./tasks/alerts";
import { detachTurns } from "./tasks/leaving";

let leave: (() => Promise<void>) | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server = new Server();
  const waiting = new Waiting(server);
  const chats = new Chats(server, context);
  const view = new ChatView(vscode.Uri.joinPath(context.extensionUri, "dist"), chats, waiting);
  leave = () => detachTurns(server, chats).then(() => server.stop());
  context.subscriptions.push(
    server.log,
    registerChat(server, chats, view, waiting),
    registerReview(server, waiting, chats),
    registerSessions(server, chats, view, waiting),
    registerAlerts(server, chats, view),
    registerTasks(server, chats, view, waiting),
    registerCommands({ restart: () => server.start(), showLog: () => server.log.show() }),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.start()),
    vscode.workspace.onDidChangeWorkspaceFolders(() =>
      server.obstacle?.kind === "no-folder" ? server.start() : chats.refresh(),
    ),
    vscode.workspace.onDidChangeConfiguration(
      (change) => change.affectsConfiguration("baton.path") && server.start(),
    ),
  );
  // It starts even with the chat closed, so that an agent in a terminal gets inline review.
  void server.start();
}

export function deactivate(): Promise<void> | undefined {
  return leave?.();
}
