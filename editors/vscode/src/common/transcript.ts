// A session's updates, folded into what is drawn. The extension and the webview each keep one.
import type { ContentBlock, PlanEntry, SessionUpdate, ToolCall } from "@agentclientprotocol/sdk";
import type { UpdateExtras } from "../protocol";

/** `forgotten` marks what a rewind took out of the model's memory. */
export type Entry = { forgotten?: boolean } & (
  | { kind: "user"; turn?: string; blocks: ContentBlock[] }
  | { kind: "agent" | "thought"; text: string }
  | { kind: "tool"; call: ToolCall }
  | { kind: "notice"; severity: string; text: string; topic?: string; ending?: UpdateExtras["ending"] }
  | { kind: "remark"; text: string }
);

/** Plain data, so that it can be posted. An entry that changes is replaced, never altered. */
export interface Transcript {
  entries: Entry[];
  plan: PlanEntry[];
  /** The index of each message and tool call, by its kind and id. */
  places: Record<string, number>;
}

export function emptyTranscript(): Transcript {
  return { entries: [], plan: [], places: {} };
}

export function fold(transcript: Transcript, update: SessionUpdate): void {
  const { entries, places } = transcript;
  const put = (key: string, make: (known?: Entry) => Entry) => {
    const index = (places[key] ??= entries.length);
    entries[index] = make(entries[index]);
  };
  const extras = extrasOf(update);
  switch (update.sessionUpdate) {
    case "user_message_chunk":
      put(`user:${update.messageId ?? entries.length}`, (known) => ({
        kind: "user",
        turn: extras.turn,
        blocks: [...(known?.kind === "user" ? known.blocks : []), update.content],
      }));
      break;
    case "agent_message_chunk":
    case "agent_thought_chunk": {
      const kind = update.sessionUpdate === "agent_message_chunk" ? "agent" : "thought";
      const text = update.content.type === "text" ? update.content.text : "";
      put(`${kind}:${update.messageId ?? entries.length}`, (known) => ({
        kind,
        text: (known?.kind === kind ? known.text : "") + text,
      }));
      break;
    }
    case "tool_call":
      // Some providers use the same ids in every reply.
      places[`tool:${update.toolCallId}`] = entries.push({ kind: "tool", call: update }) - 1;
      break;
    case "tool_call_update": {
      const index = places[`tool:${update.toolCallId}`] ?? -1;
      const known = entries[index];
      const changes = Object.fromEntries(Object.entries(update).filter(([, value]) => value !== null));
      if (known?.kind !== "tool") break;
      const _meta = { baton: { ...extrasOf(known.call), ...extras } };
      entries[index] = { ...known, call: { ...known.call, ...changes, _meta } };
      if (extras.remark) entries.push({ kind: "remark", text: extras.remark });
      break;
    }
    case "plan":
      transcript.plan = update.entries;
      break;
    case "notice": {
      const { topic, ending, rewoundTo = "" } = extras;
      const first = places[`user:${rewoundTo}`] ?? entries.length;
      entries
        .slice(first)
        .forEach((entry, index) => (entries[first + index] = { ...entry, forgotten: true }));
      const last = entries.at(-1);
      if (topic && last?.kind === "notice" && last.topic === topic) entries.pop();
      entries.push({ kind: "notice", severity: update.severity, text: update.title, topic, ending });
      break;
    }
  }
}

export function extrasOf({ _meta }: { _meta?: Record<string, unknown> | null }): UpdateExtras {
  return _meta?.baton ?? {};
}

/** A prompt is echoed under its id, by which it is known even if a secret in its text was masked. */
export function newPromptId(): string {
  return crypto.randomUUID().slice(-12);
}

export function typedText(blocks: ContentBlock[]): string {
  return blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
}

/** Adds an update to those not yet posted, joining it to the last if both are text of one message. */
export function enqueue(updates: SessionUpdate[], update: SessionUpdate): void {
  const last = updates.at(-1);
  if (
    (update.sessionUpdate === "agent_message_chunk" || update.sessionUpdate === "agent_thought_chunk") &&
    last?.sessionUpdate === update.sessionUpdate &&
    update.messageId &&
    last.messageId === update.messageId &&
    last.content.type === "text" &&
    update.content.type === "text"
  ) {
    const text = last.content.text + update.content.text;
    updates[updates.length - 1] = { ...last, content: { type: "text", text } };
  } else {
    updates.push(update);
  }
}
