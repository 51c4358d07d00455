// Being called: the server is told where the user is looking, and says when a session needs them.
import * as vscode from "vscode";
import type { Chats } from "../chat/chats";
import type { ChatView } from "../chat/view";
import { report } from "../errors";
import type { Params } from "../protocol";
import type { Server } from "../server/server";
import { openSession } from "../sessions/opening";

export function registerAlerts(server: Server, chats: Chats, view: ChatView): vscode.Disposable {
  let reported = "";

  function reportFocus(): void {
    const sessionIds = view.isVisible && chats.shown?.status ? [chats.shown.id] : [];
    const focus = { focused: vscode.window.state.focused, sessionIds };
    const now = server.obstacle ? "" : JSON.stringify(focus);
    if (now && now !== reported) server.notify("baton/focus", focus).catch(report);
    reported = now;
  }

  async function show({ sessionId, root, state, message }: Params<"baton/alert">): Promise<void> {
    const text = `Baton: ${message}`.replaceAll("](", "] ("); // VS Code would make a link of it
    const choice = await (state === "failed"
      ? vscode.window.showWarningMessage(text, "Open")
      : vscode.window.showInformationMessage(text, "Open"));
    if (!choice) return;
    await openSession(chats, sessionId, root);
    await view.reveal();
  }

  server.on("baton/alert", (alert) => void show(alert).catch(report));
  return vscode.Disposable.from(
    vscode.window.onDidChangeWindowState(reportFocus),
    view.onDidChangeVisibility(reportFocus),
    chats.onDidChange(reportFocus), // also when the server has started anew
  );
}
