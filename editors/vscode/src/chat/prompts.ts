// Sending a prompt, and what follows from its reply.
import { existsSync } from "node:fs";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import * as vscode from "vscode";
import { describe, detailsOf, report } from "../errors";
import { plain } from "../labels";
import type { EditorContext, ReplyExtras } from "../protocol";
import type { Server } from "../server/server";
import { openSession } from "../sessions/opening";
import type { Draft } from "../common/messages";
import type { Entry } from "../common/transcript";
import type { Chats } from "./chats";
import { editorContext } from "./context";
import type { Conversation } from "./conversation";

interface Options {
  steer?: boolean;
  diagnostics?: EditorContext["diagnostics"];
}

/** False if the prompt never reached the transcript, and so should go back into the input. */
export async function send(
  server: Server,
  chats: Chats,
  draft: Draft,
  options: Options = {},
): Promise<boolean> {
  const conversation = await chats.ensure();
  if (!conversation) return false;
  const { steer = false, diagnostics = [] } = options;
  // An @ in a problem's message is not the user's, and attaches nothing.
  const typed = diagnostics.length ? { ...draft, text: "" } : draft;
  const editor = { ...(await editorContext(typed, conversation.root)), diagnostics };
  const start = conversation.transcript.entries.length;
  const since = () => conversation.transcript.entries.slice(start);
  // The server echoes prompts, but not commands.
  const name = /^\/(\S+)/.exec(draft.text)?.[1]?.toLowerCase();
  if (conversation.commands.some((command) => command.name === name))
    conversation.echo({ type: "text", text: draft.text });
  try {
    const params = {
      sessionId: conversation.id,
      prompt: blocksOf(draft),
      _meta: { baton: { steer, editor } },
    };
    const reply = await conversation.during(server.request("acp/session/prompt", params));
    const next = reply._meta?.baton as ReplyExtras | undefined;
    if (next?.switchTo) await openSession(chats, next.switchTo, next.root);
    if (reply.stopReason === "cancelled" && !since().some((entry) => says(entry, draft.text))) return false;
    return true;
  } catch (error) {
    const { summary } = detailsOf(error);
    const told = since().some((entry) => entry.kind === "notice" && entry.text.includes(summary ?? ""));
    // An error with no summary is a lost connection, which the view already shows.
    if (summary && !told) conversation.notice("error", describe(error));
    if (!existsSync(conversation.root)) offerToMove(chats, conversation).catch(report);
    return since().some((entry) => says(entry, draft.text));
  }
}

function blocksOf({ text, attachments }: Draft): ContentBlock[] {
  const images = attachments.filter((one) => one.kind === "image");
  return [
    ...(text ? [{ type: "text" as const, text }] : []),
    ...images.map(({ mimeType, data }) => ({ type: "image" as const, mimeType, data })),
  ];
}

function says(entry: Entry, text: string): boolean {
  return (
    entry.kind === "user" &&
    (!text || entry.blocks.some((block) => block.type === "text" && block.text === text))
  );
}

async function offerToMove(chats: Chats, conversation: Conversation): Promise<void> {
  const folder = chats.folder;
  const message = plain(`This session's folder, ${conversation.root}, is gone.`);
  if (await vscode.window.showWarningMessage(message, "Move Here"))
    await chats.open(conversation.id, folder, true);
}
