// Going through what a session has already applied, to keep or revert each hunk.
import * as vscode from "vscode";
import type { Chats } from "../chat/chats";
import { plain } from "../labels";
import type { Server } from "../server/server";
import { goToApproval } from "./moving";
import type { Waiting } from "./waiting";

/** `turn` is `all`, a turn's id, or absent for the last turn that changed files. */
export async function walk(server: Server, waiting: Waiting, chats: Chats, turn?: string): Promise<void> {
  const conversation = await chats.ensure();
  if (!conversation) throw new Error("No session is open.");
  const { approvalId, text } = await server.request("acp/_baton/changes", {
    sessionId: conversation.id,
    turn,
  });
  if (approvalId) await goToApproval(waiting, approvalId);
  else void vscode.window.showInformationMessage(plain(text));
}
