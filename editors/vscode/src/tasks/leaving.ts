// What becomes of running turns when the window closes or reloads. VS Code lets no extension ask at that moment.
import * as vscode from "vscode";
import type { Chats } from "../chat/chats";
import type { Server } from "../server/server";

/** Without the setting, the server stops them as it shuts down, and their transcripts say why. */
export async function detachTurns(server: Server, chats: Chats): Promise<void> {
  if (vscode.workspace.getConfiguration("baton").get("whenWindowCloses") !== "background") return;
  await Promise.allSettled(
    chats.busy.map(({ id }) => server.request("acp/_baton/task", { sessionId: id, action: "detach" })),
  );
}
