import assert from "node:assert/strict";
import { test } from "node:test";
import { boxLine, hunksAt, needsBox, swapsOf } from "../src/review/layout";

const hunk = (line: number, old: string[], proposed: string[]) => ({ line, old, new: proposed });

test("swapping the words of a line gives the proposed line", () => {
  const lines = ["x = 1", "x = 1 + 1", "  x = f(1)", "x = 日本", "x = 😀 1", "x"];
  for (const before of lines) {
    for (const after of lines) {
      const swap = swapsOf(hunk(3, [before], [after]), [])?.[0];
      if (swap) assert.equal(before.slice(0, swap.start) + swap.text + before.slice(swap.end), after);
    }
  }
  assert.deepEqual(swapsOf(hunk(3, ["x = 10"], ["x = 11"]), []), [{ line: 3, start: 4, end: 6, text: "11" }]);
});

test("a rewrite, a change far to the right and rival hunks get boxes", () => {
  const far = "word ".repeat(30);
  const [mine, rival] = [hunk(0, ["x = 1"], ["x = 2"]), hunk(0, ["x = 1"], ["x = 3"])];
  assert.ok(needsBox(hunk(0, ["return total"], ["raise Missing"]), []));
  assert.ok(needsBox(hunk(0, [`${far}a`], [`${far}b`]), []));
  assert.ok(needsBox(mine, [mine, rival]));
  assert.ok(!needsBox(mine, [mine, hunk(1, ["y = 1"], ["y = 2"])]));
  assert.ok(!needsBox(hunk(0, ["gone"], []), []));
});

test("a box hangs under the last old line, inside the file", () => {
  const hunks = [hunk(0, [], ["a"]), hunk(2, ["a", "b"], ["c"]), hunk(4, [], ["a"]), hunk(12, [], ["a"])];
  assert.deepEqual(
    hunks.map((one) => boxLine(one, 10)),
    [undefined, 3, 3, 9],
  );
});

test("the cursor is at an insertion from either side, unless it is in another hunk", () => {
  const [change, after, alone] = [hunk(1, ["a"], ["b"]), hunk(2, [], ["c"]), hunk(6, [], ["d"])];
  const at = (cursor: number) => hunksAt([change, after, alone], cursor, 6);
  assert.deepEqual([0, 1, 2, 3, 5].map(at), [[], [change], [after], [], [alone]]);
});
