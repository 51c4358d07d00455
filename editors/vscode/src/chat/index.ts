import * as vscode from "vscode";
import { registerCommands } from "../commands";
import { report } from "../errors";
import type { Waiting } from "../review/waiting";
import type { Server } from "../server/server";
import { registerAttaching } from "./attaching";
import type { Chats } from "./chats";
import { choose, chooseFolder } from "./choices";
import { Outbox } from "./outbox";
import { receive } from "./receive";
import { setUpInTerminal } from "./setup";
import type { ChatView } from "./view";

export function registerChat(
  server: Server,
  chats: Chats,
  view: ChatView,
  waiting: Waiting,
): vscode.Disposable {
  const outbox = new Outbox(server, chats, view);

  async function setUp(): Promise<void> {
    view.post({ type: "setUp", ...(await server.request("acp/_baton/providers", {})) });
    await vscode.commands.executeCommand("baton.chat.focus");
  }

  return vscode.Disposable.from(
    vscode.window.registerWebviewViewProvider("baton.chat", view, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    view.onDidReceive((message) => receive(server, chats, view, waiting, outbox, message).catch(report)),
    registerAttaching(server, chats, view),
    registerCommands({
      openChat: () => view.reveal(),
      stop: () => chats.shown && server.cancel(chats.shown.id),
      chooseMode: () => choose(server, chats, "mode"),
      chooseModel: () => choose(server, chats, "model"),
      chooseFolder: () => chooseFolder(chats),
      setUp,
      setUpInTerminal: () => setUpInTerminal(chats),
    }),
  );
}
