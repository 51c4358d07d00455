import assert from "node:assert/strict";
import { test } from "node:test";
import type { ToolCall } from "@agentclientprotocol/sdk";
import { outcomeOf, rowsOf, type EditStatus } from "../src/common/rows";
import type { Entry } from "../src/common/transcript";

function edit(path: string, status?: EditStatus): ToolCall {
  const _meta = { baton: { edit: status && { title: path, status } } };
  return { toolCallId: path, title: path, kind: "edit", status: "completed", locations: [{ path }], _meta };
}

test("edits to one file share a row until something else happens", () => {
  const tool = (path: string): Entry => ({ kind: "tool", call: edit(path) });
  const rows = rowsOf([tool("a"), tool("b"), tool("a"), { kind: "agent", text: "" }, tool("a")], 0);
  assert.deepEqual(
    rows.map(({ index, others }) => [index, others?.length ?? 0]),
    [
      [0, 1],
      [1, 0],
      [3, 0],
      [4, 0],
    ],
  );
});

test("a row is applied only if all of its edits were", () => {
  assert.equal(outcomeOf([edit("a", "applied"), edit("a")]), "applied");
  assert.equal(outcomeOf([edit("a", "applied"), edit("a", "rejected")]), "partly_applied");
  assert.equal(outcomeOf([edit("a", "applied"), { ...edit("a"), status: "failed" }]), "partly_applied");
  assert.equal(outcomeOf([edit("a", "applied"), { ...edit("a"), status: "pending" }]), undefined);
});
