// Markdown from the model, as DOM that can run nothing and load nothing.
import DOMPurify from "dompurify";
import { Marked, type Token } from "marked";
import { findFileName, isFileName, placeOf } from "../src/common/places";
import { escaped } from "../src/common/text";
import { highlighted } from "../src/common/highlight";

const LONGEST_NAME = 300;
const ALLOWED = {
  ALLOWED_TAGS:
    "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre span strong table tbody td th thead tr ul".split(
      " ",
    ),
  ALLOWED_ATTR: ["href", "class", "align", "start", "data-language"],
  ALLOW_DATA_ATTR: false,
  ADD_URI_SAFE_ATTR: ["align", "start", "data-language"],
  // The web, mail, or a path with perhaps a line number.
  ALLOWED_URI_REGEXP: /^(?:https?:|mailto:|(?![/\\]{2})[^:]+(?::\d+){0,2}$)/i,
  RETURN_DOM_FRAGMENT: true as const,
};

function fileLink(name: string, html: string): string {
  const { path, first } = placeOf(name);
  return `<a href="${escaped(first ? `${path}:${first}` : path)}">${html}</a>`;
}

const marked = new Marked({
  extensions: [
    {
      name: "file",
      level: "inline",
      start: (source) => findFileName(source)?.index,
      tokenizer(source) {
        const found = findFileName(source.slice(0, LONGEST_NAME));
        return found?.index === 0
          ? { type: "file", raw: found.name, inLink: this.lexer.state.inLink }
          : undefined;
      },
      renderer: ({ raw, inLink }) => (inLink ? escaped(raw) : fileLink(raw, escaped(raw))),
    },
  ],
  renderer: {
    codespan: ({ text }) => isFileName(text) && fileLink(text, `<code>${escaped(text)}</code>`),
    // A link inside a link would end the outer one.
    link({ href, tokens: [only, ...rest] }) {
      return (
        only?.type === "codespan" &&
        !rest.length &&
        `<a href="${escaped(href)}"><code>${escaped(only.text as string)}</code></a>`
      );
    },
    html: ({ text, block }) =>
      block ? `<p>${escaped(text)}</p>` : /^<br ?\/?>$/i.test(text) ? "<br>" : escaped(text),
    // After a tag such as <code>, marked would pass the text through as it is.
    text: (token) => (token.type === "text" && token.escaped ? escaped(token.text) : false),
    image: ({ href, text }) => `<a href="${escaped(href)}">${escaped(text || "image")}</a>`,
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    code({ text, lang }) {
      const language = /^[\w#+-]*/.exec(lang ?? "")?.[0] ?? "";
      return `<pre data-language="${language}"><code>${highlighted(text, language) ?? escaped(text)}</code></pre>`;
    },
  },
});

function build(tokens: Token[]): DocumentFragment {
  const fragment = DOMPurify.sanitize(marked.parser(tokens), ALLOWED) ?? new DocumentFragment();
  for (const link of fragment.querySelectorAll("a")) link.title = link.getAttribute("href") ?? "";
  for (const table of fragment.querySelectorAll("table")) {
    const scroller = Object.assign(document.createElement("div"), { className: "table", tabIndex: 0 });
    table.replaceWith(scroller);
    scroller.append(table);
  }
  for (const pre of fragment.querySelectorAll("pre")) {
    const block = Object.assign(document.createElement("div"), { className: "code" });
    const copy = Object.assign(document.createElement("button"), {
      className: "quiet copy codicon codicon-copy",
      title: "Copy",
    });
    copy.setAttribute("aria-label", "Copy code");
    pre.replaceWith(block);
    block.append(pre, copy);
  }
  return fragment;
}

/** Draws text that grows at its end. Blocks that can no longer change are drawn once. */
export class GrowingMarkdown {
  private settled = "";
  private tail: ChildNode[] = [];

  constructor(private readonly element: HTMLElement) {}

  draw(source: string): void {
    const text = source.replace(/\r\n?/g, "\n");
    if (!text.startsWith(this.settled)) this.clear();
    try {
      this.extend(text);
    } catch {
      // Nesting deep enough to exhaust the stack.
      this.clear();
      this.tail = [this.element.appendChild(new Text(text))];
    }
  }

  private extend(text: string): void {
    let tokens = marked.lexer(text.slice(this.settled.length));
    // A link's definition may serve any block, so with one nothing settles.
    const defines = Object.keys(tokens.links).length > 0;
    if (defines && this.settled) {
      this.clear();
      tokens = marked.lexer(text);
    }
    // The last block may yet join the one before it, as "2" does on becoming "2. item".
    const starts = tokens.flatMap(({ type }, index) => (type === "space" ? [] : index));
    let count = defines ? 0 : (starts.at(-2) ?? 0);
    const raw = tokens
      .slice(0, count)
      .map((token) => token.raw)
      .join("");
    if (text.startsWith(raw, this.settled.length)) this.settled += raw;
    else count = 0;
    for (const node of this.tail) node.remove();
    if (count) this.element.append(build(tokens.slice(0, count)));
    const tail = build(tokens.slice(count));
    this.tail = [...tail.childNodes];
    this.element.append(tail);
  }

  private clear(): void {
    this.element.replaceChildren();
    this.settled = "";
    this.tail = [];
  }
}
