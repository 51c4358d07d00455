// Sending a prompt, and what follows from its reply.
import { existsSync } from "node:fs";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import * as vscode from "vscode";
import { describe, detailsOf, report } from "../errors";
import { plain } from "../labels";
import type { EditorContext, ReplyExtras } from "../protocol";
import type { Server } from "../server/server";
import { openSession } from "../sessions/opening";
import type { Attachment, Draft } from "../common/messages";
import type { Entry } from "../common/transcript";
import type { Chats } from "./chats";
import { editorContext, mentioned, pictureIn } from "./context";
import type { Conversation } from "./conversation";
import type { ChatView } from "./view";

interface Options {
  steer?: boolean;
  diagnostics?: EditorContext["diagnostics"];
  /** Called once the prompt is in the transcript, which may be long before its reply. */
  onShown?: () => void;
}

/** False if the prompt never reached the transcript, and so should go back into the input. */
export async function send(
  server: Server,
  chats: Chats,
  view: ChatView,
  draft: Draft,
  options: Options = {},
): Promise<boolean> {
  const conversation = await chats.ensure();
  if (!conversation) return false;
  const { steer = false, diagnostics = [] } = options;
  const start = conversation.transcript.entries.length;
  const since = () => conversation.transcript.entries.slice(start);
  // The server echoes prompts, but not commands.
  const name = /^\/(\S+)/.exec(draft.text)?.[1]?.toLowerCase();
  if (conversation.commands.some((command) => command.name === name))
    conversation.echo({ type: "text", text: draft.text });
  const listener = chats.onDidChange((change) => {
    if (
      change?.update.sessionUpdate === "user_message_chunk" &&
      since().some((entry) => says(entry, draft.text))
    )
      options.onShown?.();
  });
  try {
    // An @ in a problem's message is not the user's, and attaches nothing.
    const named = diagnostics.length ? [] : await mentioned(draft.text, conversation.root);
    const attachments = await withPictures(view, [...draft.attachments, ...named]);
    const editor = { ...editorContext(attachments), diagnostics };
    const params = {
      sessionId: conversation.id,
      prompt: blocksOf({ ...draft, attachments }),
      _meta: { baton: { steer, editor } },
    };
    const reply = await conversation.during(server.request("acp/session/prompt", params));
    const next = reply._meta?.baton as ReplyExtras | undefined;
    if (next?.switchTo) await openSession(chats, next.switchTo, next.root);
    if (next?.prefill) view.giveBack({ text: next.prefill, attachments: [] });
    if (reply.stopReason === "cancelled" && !since().some((entry) => says(entry, draft.text))) return false;
    return true;
  } catch (error) {
    const { summary } = detailsOf(error);
    const told = since().some((entry) => entry.kind === "notice" && entry.text.includes(summary ?? ""));
    // A lost connection is already shown.
    if (summary ? !told : !server.obstacle) conversation.notice("error", describe(error));
    if (!existsSync(conversation.root)) offerToMove(chats, conversation).catch(report);
    return since().some((entry) => says(entry, draft.text));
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
