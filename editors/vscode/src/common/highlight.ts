import hljs from "highlight.js/lib/common";

const LONGEST = 30_000;

/** Escaped HTML for the code, or undefined if it is to stay plain. `language` may be a file's extension. */
export function highlighted(code: string, language: string): string | undefined {
  if (code.length > LONGEST || !hljs.getLanguage(language)) return undefined;
  return hljs.highlight(code, { language, ignoreIllegals: true }).value;
}
