// Going on with a session in a terminal, while the chat follows along.
import { existsSync } from "node:fs";
import * as vscode from "vscode";
import type { Chats } from "../chat/chats";
import type { Conversation } from "../chat/conversation";
import { report } from "../errors";
import type { SessionView } from "../protocol";
import type { Server } from "../server/server";
import { runInTerminal } from "../server/terminal";

export async function resumeInTerminal({
  sessionId,
  root,
}: Pick<SessionView, "sessionId" | "root">): Promise<void> {
  await runInTerminal("Baton", [`--resume=${sessionId}`], existsSync(root) ? root : undefined);
}

/**
 * A session with no prompt is not stored, so no other process can open it. The terminal starts one with the same
 * choices, which takes this one's place at its first prompt.
 */
export async function beginInTerminal(
  server: Server,
  chats: Chats,
  empty: Conversation,
  onDidChange: vscode.Event<undefined>,
): Promise<void> {
  const listed = async () => (await server.request("acp/_baton/sessions", { cwd: empty.cwd })).sessions;
  const known = new Set((await listed()).map(({ sessionId }) => sessionId));
  const flags = empty.chosen.map(({ id, currentValue }) => `--${id}=${String(currentValue)}`);
  const terminal = await runInTerminal("Baton", flags, empty.root);
  const watching = vscode.Disposable.from(
    onDidChange(() => follow().catch(report)),
    vscode.window.onDidCloseTerminal((closed) => closed === terminal && void watching.dispose()),
  );

  async function follow(): Promise<void> {
    if (server.obstacle) return;
    const begun = (await listed()).find(({ sessionId, source }) => source === "cli" && !known.has(sessionId));
    if (!begun || known.has(begun.sessionId)) return;
    const { sessionId } = begun;
    known.add(sessionId);
    watching.dispose();
    if (chats.shown !== empty || empty.hasBegun) return;
    await chats.open(sessionId);
    const title = empty.status?.title;
    if (title) await server.request("acp/session/set_title", { sessionId, title });
    if (empty.toBePinned) await server.request("acp/_baton/pin", { sessionId, pinned: true });
  }
}
