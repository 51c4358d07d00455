// Going back to an earlier prompt: to restore what was before it, to edit it, or to send it again.
import type { ContentBlock } from "@agentclientprotocol/sdk";
import * as vscode from "vscode";
import type { Server } from "../server/server";
import type { Attachment, Prompt, Revisit } from "../common/messages";
import { typedText } from "../common/transcript";
import type { Chats } from "./chats";
import { attachmentFrom } from "./context";
import { send } from "./prompts";
import type { ChatView } from "./view";

export async function revisit(
  server: Server,
  chats: Chats,
  view: ChatView,
  how: Revisit,
  promptId: string,
): Promise<void> {
  const conversation = chats.shown;
  const index = conversation?.transcript.places[`user:${promptId}`] ?? -1;
  const prompt = conversation?.transcript.entries[index];
  if (!conversation || prompt?.kind !== "user") return;
  const later = conversation.transcript.entries.slice(index + 1).filter(({ forgotten }) => !forgotten);
  const worked = later.some(({ kind }) => kind === "tool");
  if (how === "goOn" && worked) {
    await send(server, chats, view, { text: "Go on.", attachments: [] });
    return;
  }
  if ((worked || later.some(({ kind }) => kind === "user")) && !(await confirmed())) return;
  const again = await promptOf(prompt.blocks);
  const rewind = {
    sessionId: conversation.id,
    prompt: [{ type: "text" as const, text: `/rewind ${promptId}` }],
  };
  await conversation.during(server.request("acp/session/prompt", rewind));
  // A rewind may ask first, and be turned down.
  if (how === "restore" || !conversation.transcript.entries[index]?.forgotten || chats.shown !== conversation)
    return;
  if (how === "edit" || (await send(server, chats, view, again)) !== "shown") view.giveBack(again);
  view.post({ type: "focus" });
}

async function confirmed(): Promise<boolean> {
  const detail =
    "The model forgets it and all that followed, and the changes made to files since are undone.";
  return Boolean(
    await vscode.window.showWarningMessage(
      "Go back to before this prompt?",
      { modal: true, detail },
      "Go Back",
    ),
  );
}

async function promptOf(blocks: ContentBlock[]): Promise<Prompt> {
  const attachments: Attachment[] = [];
  for (const block of blocks) {
    if (block.type === "image")
      attachments.push({ kind: "image", name: "Image", mimeType: block.mimeType, data: block.data });
    // A file that has gone since is left out.
    if (block.type === "resource_link" && !block.uri.startsWith("editor:"))
      await attachmentFrom(block.uri).then(
        (one) => attachments.push(one),
        () => undefined,
      );
  }
  return { text: typedText(blocks), attachments };
}
