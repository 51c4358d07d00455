import { memo } from "preact/compat";
import { useState } from "preact/hooks";
import { plural, visible } from "../src/common/text";
import { highlighted } from "../src/common/highlight";

const FIRST_LINES = 60;
const MOST_HIGHLIGHTED_LINES = 500;

/** Lines in diff notation, coloured for the file's language. */
export const Diff = memo(({ path, text }: { path: string; text: string }) => {
  const lines = text ? text.split("\n") : [];
  const [whole, showWhole] = useState(false);
  const shown = whole ? lines : lines.slice(0, FIRST_LINES);
  const language = path.split(".").at(-1) ?? "";
  return (
    <div class="diff">
      {shown.map((line, index) => {
        const code = visible(line.slice(1));
        const html = index < MOST_HIGHLIGHTED_LINES ? highlighted(code, language) : undefined;
        const Row = line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "div";
        return (
          <Row>
            <span class="sign">{line.charAt(0)}</span>
            {html ? <span dangerouslySetInnerHTML={{ __html: html }} /> : <span>{code}</span>}
          </Row>
        );
      })}
      {shown.length < lines.length && (
        <button type="button" class="link" onClick={() => showWhole(true)}>
          Show {plural(lines.length - shown.length, "more line")}
        </button>
      )}
    </div>
  );
});
