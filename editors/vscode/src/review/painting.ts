// A hunk's lines as the body of a comment: on green or red, coloured for their language, and wrapping.
// A code fence can do neither the first nor the last, so this is the little HTML that VS Code lets through.
// It is bundled apart, with the highlighter, and loaded with the first box.
import { highlighted } from "../common/highlight";
import { escaped, visible } from "../common/text";

/** VS Code cuts a body at 100,000 characters. */
const LONGEST_BODY = 90_000;
const LONGEST_LINE = 1000;
/** A guess at the editor's width, which no API tells. */
const USUAL_COLUMNS = 80;
/** As wide as the usual gutter, so that the code stands under that of the file. */
const MARGIN = "   ";
/** A word with the space before it, or part of a long one. A line may wrap after each. */
const PIECE = /\s{0,40}(?:&[^;]+;|\S){1,30}|\s{1,40}/gu;

/** Each of the colours in package.json, with the highlighter's classes that it serves. */
const COLORS = {
  keyword: "keyword literal name meta section selector-tag",
  string: "string regexp",
  number: "number symbol bullet",
  comment: "comment quote",
  function: "title built_in selector-class selector-id",
  type: "type",
  variable: "attr attribute variable params property subst",
};

export interface Painting {
  lines: string[];
  /** The editor's name for it, or else the file's extension. */
  languages: string[];
  removed: boolean;
  tabSize: number;
  /** How many rows a body can show without scrolling. */
  mostRows: number;
}

/** Some of the lines. `first` and `last` count from 1. */
export interface Page {
  first: number;
  last: number;
  html: string;
}

/** One page, or several if the lines are too many for one comment. */
export function paint({ lines, languages, removed, tabSize, mostRows }: Painting): Page[] {
  const shown = lines.map((line) => shortened(withoutTabs(visible(line), tabSize)));
  const code = shown.join("\n");
  const colored = languages.reduce<string | undefined>(
    (done, one) => done ?? highlighted(code, one),
    undefined,
  );
  const pages: Page[] = [];
  let rowsLeft = 0;
  coloredLines(colored ?? escaped(code)).forEach((line, index) => {
    const rows = Math.ceil((shown[index]?.length ?? 0) / USUAL_COLUMNS) || 1;
    const html = `<div><small><code><span> ${removed ? "-" : "+"}${MARGIN}</span>${line}</code></small></div>`;
    const page = pages.at(-1);
    if (page && rows <= rowsLeft && page.html.length + html.length <= LONGEST_BODY) {
      page.html += html;
      page.last++;
    } else {
      pages.push({ first: index + 1, last: index + 1, html });
      rowsLeft = mostRows;
    }
    rowsLeft -= rows;
  });
  return pages.map((page) => ({ ...page, html: block(page.html, removed) }));
}

/**
 * Only a span may have a background, and only an icon's class makes a span a block; the rows' `small` undoes an icon's
 * size. Empty images stretch the block to the whole width. Inside a `div`, nothing is read as Markdown.
 */
function block(rows: string, removed: boolean): string {
  const background = `var(--vscode-diffEditor-${removed ? "removed" : "inserted"}LineBackground)`;
  const style = `color:var(--vscode-editor-foreground);background-color:${background};`;
  const stretch = `<img align="left" width="150" height="0">`.repeat(20);
  return `<div><span class="codicon codicon-none" style="${style}">${stretch}<div align="left">${rows}</div></span></div>`;
}

/** The highlighter's nested spans, which may cross lines, as flat ones for each line. */
function coloredLines(html: string): string[] {
  const open: (string | undefined)[] = [];
  const flat = html.replace(/<span class="([^"]*)">|<\/span>|[^<\n]+/g, (text, classes?: string) => {
    if (classes !== undefined) open.push(colorOf(classes) ?? open.at(-1));
    else if (text === "</span>") open.pop();
    else return span(text, open.at(-1));
    return "";
  });
  return flat.split("\n");
}

function span(text: string, color?: string): string {
  const style = color ? ` style="color:var(--vscode-baton-${color});"` : "";
  return `<span${style}>${text.replace(PIECE, "$&<wbr>")}</span>`;
}

function colorOf(classes: string): string | undefined {
  const [first = "", second] = classes.replace("hljs-", "").split(" ");
  if (second === "class_") return "type";
  return Object.entries(COLORS).find(([, served]) => served.split(" ").includes(first))?.[0];
}

function withoutTabs(line: string, size: number): string {
  return line.split("\t").reduce((done, part) => done + " ".repeat(size - (done.length % size)) + part);
}

function shortened(line: string): string {
  const more = line.length - LONGEST_LINE;
  return more > 0
    ? `${line.slice(0, LONGEST_LINE)}… (${more.toLocaleString()} more characters; see the diff)`
    : line;
}
