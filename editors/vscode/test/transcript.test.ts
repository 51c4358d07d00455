import assert from "node:assert/strict";
import { test } from "node:test";
import type { SessionUpdate } from "@agentclientprotocol/sdk";
import { emptyTranscript, enqueue, fold } from "../src/common/transcript";

function folded(updates: SessionUpdate[]) {
  const transcript = emptyTranscript();
  for (const update of updates) fold(transcript, update);
  return transcript.entries;
}

function said(messageId: string, text: string): SessionUpdate {
  return { sessionUpdate: "agent_message_chunk", messageId, content: { type: "text", text } };
}

test("the chunks of a message join, even around another entry", () => {
  const notice: SessionUpdate = { sessionUpdate: "notice", severity: "info", title: "Meanwhile" };
  const [first, , last] = folded([said("a", "One"), notice, said("a", " two"), said("b", "Three")]);
  assert.deepEqual(first, { kind: "agent", text: "One two" });
  assert.deepEqual(last, { kind: "agent", text: "Three" });
});

test("an update goes to the latest call with its id, and null changes nothing", () => {
  const entries = folded([
    { sessionUpdate: "tool_call", toolCallId: "0", title: "First", status: "completed" },
    { sessionUpdate: "tool_call", toolCallId: "0", title: "Second" },
    { sessionUpdate: "tool_call_update", toolCallId: "0", title: null, status: "failed" },
    { sessionUpdate: "tool_call_update", toolCallId: "unknown", status: "failed" },
  ]);
  assert.deepEqual(
    entries.map((entry) => entry.kind === "tool" && `${entry.call.title} ${entry.call.status ?? ""}`),
    ["First completed", "Second failed"],
  );
});

test("a batch draws the same as its updates one by one", () => {
  for (let pattern = 0; pattern < 3 ** 5; pattern++) {
    const updates = Array.from(pattern.toString(3), (id, index) => said(id, `${index} `));
    const batch: SessionUpdate[] = [];
    for (const update of updates) enqueue(batch, update);
    assert.deepEqual(folded(batch), folded(updates));
    assert.equal(batch.length, pattern.toString(3).replace(/(.)\1+/g, "$1").length);
  }
});

test("a rewind marks its turn and all after it, and retries take one row", () => {
  const notice = (title: string, baton: object): SessionUpdate => ({
    sessionUpdate: "notice",
    severity: "info",
    title,
    _meta: { baton },
  });
  const prompt = (messageId: string): SessionUpdate => ({
    sessionUpdate: "user_message_chunk",
    messageId,
    content: { type: "text", text: "" },
  });
  const retries = ["1 of 5", "2 of 5"].map((title) => notice(title, { topic: "retry" }));
  const entries = folded([prompt("a"), prompt("b"), ...retries, notice("Rewound", { rewoundTo: "b" })]);
  assert.deepEqual(
    entries.map(({ forgotten }) => forgotten ?? false),
    [false, true, true, false],
  );
  assert.equal(entries[2]?.kind === "notice" && entries[2].text, "2 of 5");
});
