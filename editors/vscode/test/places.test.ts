import assert from "node:assert/strict";
import { test } from "node:test";
import { findFileName, isFileName, mentionsIn, placeOf } from "../src/common/places";

test("every way of writing lines is read", () => {
  for (const text of ["a.py:10-12", "a.py#L10-L12", "a.py#L10-12", "a.py:12-10"])
    assert.deepEqual(placeOf(text), { path: "a.py", first: 10, last: 12 });
  assert.deepEqual(placeOf("C:\\a.py:10:4"), { path: "C:\\a.py", first: 10, last: 10 });
  assert.deepEqual(placeOf("a.md#usage"), { path: "a.md" });
});

test("mentions are found, and mail addresses are not", () => {
  assert.deepEqual(mentionsIn('me@x.org (@src), @"a b.py":3 and @c.py:1-2. @?'), [
    { path: "src" },
    { path: "a b.py", first: 3, last: 3 },
    { path: "c.py", first: 1, last: 2 },
  ]);
});

test("prose names a file by its line or its underscores", () => {
  for (const name of ["src/calc.py:20", "a.ts:1-5", "__init__.py", "pkg/__init__.py:3", "__tests__/a.js"])
    assert.deepEqual(findFileName(`See ${name}.`), { index: 4, name });
  for (const text of ["at 10:30", "http://host.org:80/a", "__bold__. Next", "e.g. this", "1.5:2"])
    assert.equal(findFileName(text), undefined);
  assert.deepEqual(["src/a.py", "a.py:2", "os.path", "a/b", "x = a.py:2"].map(isFileName), [
    true,
    true,
    false,
    false,
    false,
  ]);
});
