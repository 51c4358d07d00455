// Sending a prompt, and what follows from its reply.
import { existsSync } from "node:fs";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import * as vscode from "vscode";
import { describe, detailsOf, report } from "../errors";
import { plain } from "../labels";
import type { EditorContext, ReplyExtras } from "../protocol";
import type { Server } from "../server/server";
import { openSession } from "../sessions/opening";
import type { Attachment, Prompt } from "../common/messages";
import { newPromptId } from "../common/transcript";
import type { Chats } from "./chats";
import { editorContext, mentioned, pictureIn } from "./context";
import type { Conversation } from "./conversation";
import type { ChatView } from "./view";

interface Options {
  id?: string;
  steer?: boolean;
  /** Queue it even behind a turn that is parked, which a prompt would otherwise withdraw. */
  wait?: boolean;
  diagnostics?: EditorContext["diagnostics"];
  /** Called once the prompt is in the transcript, which may be long before its reply. */
  onShown?: () => void;
}

/** It reached the transcript; it was refused or stopped before that; or the server went away first. */
type Fate = "shown" | "returned" | "cut off";

export async function send(
  server: Server,
  chats: Chats,
  view: ChatView,
  prompt: Prompt,
  { id = newPromptId(), steer = false, wait = false, diagnostics = [], onShown }: Options = {},
): Promise<Fate> {
  const conversation = await chats.ensure();
  if (!conversation) return "returned";
  const start = conversation.transcript.entries.length;
  // The server echoes prompts, but not commands.
  const name = /^\/(\S+)/.exec(prompt.text)?.[1]?.toLowerCase();
  const isCommand = conversation.commands.some((command) => command.name === name);
  if (isCommand) {
    conversation.echo({ type: "text", text: prompt.text });
    onShown?.();
  }
  const fate = (lost: boolean): Fate =>
    isCommand || conversation.hasPrompt(id) ? "shown" : lost ? "cut off" : "returned";
  const listener = chats.onDidChange((change) => {
    if (change?.update.sessionUpdate === "user_message_chunk" && change.update.messageId === id) onShown?.();
  });
  try {
    const attachments = await conversation.inOrder(async () => {
      // An @ in a problem's message is not the user's, and attaches nothing.
      const named = diagnostics.length ? [] : await mentioned(prompt.text, conversation.root);
      return withPictures(view, [...prompt.attachments, ...named]);
    });
    const editor = { ...editorContext(attachments), diagnostics };
    const params = {
      sessionId: conversation.id,
      prompt: blocksOf({ ...prompt, attachments }),
      _meta: { baton: { promptId: id, steer, wait, editor } },
    };
    const reply = await conversation.during(server.request("acp/session/prompt", params));
    const next = reply._meta?.baton as ReplyExtras | undefined;
    if (next?.switchTo) await openSession(chats, next.switchTo, next.root);
    if (next?.prefill) view.giveBack({ text: next.prefill, attachments: [] });
    return reply.stopReason === "cancelled" ? fate(Boolean(server.obstacle)) : "shown";
  } catch (error) {
    const { summary } = detailsOf(error);
    const lost = !summary && Boolean(server.obstacle); // which the view already shows
    const told = conversation.transcript.entries
      .slice(start)
      .some((entry) => entry.kind === "notice" && entry.ending && entry.ending.summary === summary);
    if (!lost && !told) conversation.notice("error", describe(error));
    if (!existsSync(conversation.root)) offerToMove(chats, conversation).catch(report);
    return fate(lost);
  } finally {
    listener.dispose();
  }
}

/** Image files become pictures, since the server reads a file as text. */
function withPictures(view: ChatView, attachments: Attachment[]): Promise<Attachment[]> {
  const distinct = new Map(attachments.map((one) => [one.kind === "file" ? one.uri : one, one]));
  return Promise.all(
    [...distinct.values()].map(async (one) => {
      const picture = await pictureIn(one);
      return picture ? view.shrink(picture) : one;
    }),
  );
}

function blocksOf({ text, attachments }: Prompt): ContentBlock[] {
  const images = attachments.filter((one) => one.kind === "image");
  return [
    ...(text ? [{ type: "text" as const, text }] : []),
    ...images.map(({ mimeType, data }) => ({ type: "image" as const, mimeType, data })),
  ];
}

async function offerToMove(chats: Chats, conversation: Conversation): Promise<void> {
  const folder = chats.folder;
  const message = plain(`This session's folder, ${conversation.root}, is gone.`);
  if (await vscode.window.showWarningMessage(message, "Move Here"))
    await chats.open(conversation.id, folder, true);
}
