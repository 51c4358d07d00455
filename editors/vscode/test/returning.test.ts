import assert from "node:assert/strict";
import { test } from "node:test";
import type { Sent } from "../src/common/messages";
import { putBack } from "../src/common/returning";

const sent = (order: number): Sent => ({
  id: "",
  order,
  folder: "",
  prompt: { text: `p${order}`, attachments: [] },
});

test("prompts go back in the order they were sent, before what is being typed", () => {
  for (const orders of [
    [1, 2, 3],
    [3, 2, 1],
    [2, 3, 1],
    [3, 1, 2],
  ]) {
    const start = { text: "typing", returned: [] as Sent[] };
    const { text } = orders.reduce((now, order) => putBack(now.text, now.returned, sent(order)), start);
    assert.equal(text, "p1\np2\np3\ntyping");
  }
});

test("one that the user has since changed is not brought back", () => {
  assert.equal(putBack("other", [sent(1)], sent(2)).text, "p2\nother");
});
