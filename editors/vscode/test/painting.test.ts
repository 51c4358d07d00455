import assert from "node:assert/strict";
import { test } from "node:test";
import { paint } from "../src/review/painting";

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"' };
const usual = { languages: ["python"], removed: false, tabSize: 4, mostRows: 13 };

function rowsIn(html: string): string[] {
  return [...html.matchAll(/<code><span>[^<]*<\/span>(.*?)<\/code>/g)].map(([, row = ""]) =>
    row
      .replace(/<\/?span[^>]*>|<wbr>/g, "")
      .replace(/&(#?)(\w+);/g, (_, numeric: string, name: string) =>
        numeric ? String.fromCharCode(Number(`0${name}`)) : (ENTITIES[name] ?? ""),
      ),
  );
}

test("every line is shown as its text, with or without colours", () => {
  const odd = [
    "```",
    "",
    "</div><a href='command:x'>",
    "[a](b) $(zap) &amp;",
    "'''open",
    "",
    "😀".repeat(70),
  ];
  const lines = [...odd, "&".repeat(99), "shut'''", ...odd, " ".repeat(90) + "x"];
  for (const languages of [["python"], ["unknown", "html"], ["unknown"]]) {
    const html = paint({ ...usual, languages, lines })
      .map(({ html }) => html)
      .join("");
    assert.deepEqual(rowsIn(html), lines);
    assert.doesNotMatch(html, /\n|<a|&\w*<wbr>/);
  }
});

test("a string keeps its colour from page to page, and tabs reach their stops", () => {
  const pages = paint({ ...usual, mostRows: 2, lines: ["'''", "a\tb", "\tc", "'''"] });
  assert.deepEqual(
    pages.map(({ html }) => rowsIn(html)),
    [
      ["'''", "a   b"],
      ["    c", "'''"],
    ],
  );
  assert.match(pages[1]?.html ?? "", /baton-string\);"> {4}c/);
});

test("no page is so long that VS Code would cut it", () => {
  const lines = [...Array<string>(3000).fill("x = f(1, 'a')"), "1,".repeat(50_000)];
  const pages = paint({ ...usual, mostRows: Infinity, lines });
  assert.ok(pages.every(({ html }) => html.length < 100_000));
  assert.equal(pages.flatMap(({ html }) => rowsIn(html)).length, lines.length);
  assert.match(rowsIn(pages.at(-1)?.html ?? "").at(-1) ?? "", /more characters; see the diff\)$/);
});
