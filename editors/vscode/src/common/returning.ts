// Prompts that were never sent go back into the input.
import type { Sent } from "./messages";

/** `returned` is what went back earlier. While the input still begins with it, `sent` takes its place among them. */
export function putBack(text: string, returned: Sent[], sent: Sent): { text: string; returned: Sent[] } {
  const joined = (texts: string[]) => texts.filter(Boolean).join("\n");
  const textsOf = (prompts: Sent[]) => prompts.map(({ prompt }) => prompt.text);
  const earlier = text.startsWith(joined(textsOf(returned))) ? returned : [];
  const rest = text.slice(joined(textsOf(earlier)).length).replace(/^\n/, "");
  const all = [...earlier, sent].sort((a, b) => a.order - b.order);
  return { text: joined([...textsOf(all), rest]), returned: all };
}
