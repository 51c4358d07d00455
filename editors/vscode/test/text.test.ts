import assert from "node:assert/strict";
import { test } from "node:test";
import { plural, visible } from "../src/common/text";
import { ago, plain } from "../src/labels";

test("characters that hide or reorder text are spelt out, and no others", () => {
  assert.equal(visible("rm\u202e\u200b\x1b\rx"), "rm\\u202e\\u200b\\u001b\\u000dx");
  assert.equal(visible("a\tb\r\n日本 👩‍💻"), "a\tb\r\n日本 👩‍💻");
});

test("a label makes no icon and no link", () => {
  assert.doesNotMatch(plain("$(trash) [a](command:x)"), /\$\(|\]\(/);
});

test("counts and ages read well", () => {
  assert.deepEqual([plural(1, "line"), plural(0, "line")], ["1 line", "0 lines"]);
  assert.equal(ago(Date.now() / 1000 + 5), "just now");
  assert.match(ago(Date.now() / 1000 - 7300), /^2 ?h/);
});
