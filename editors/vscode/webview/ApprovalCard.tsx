import { memo } from "preact/compat";
import { useState } from "preact/hooks";
import type { AnswerParams, OptionView } from "../src/protocol";
import type { Card } from "../src/common/messages";
import { visible } from "../src/common/text";
import { Changes } from "./Changes";
import { Icon } from "./controls";
import { act, post } from "./host";
import { Prose } from "./Prose";

const ICONS: Record<Card["body"], string> = {
  diff: "diff",
  command: "terminal",
  text: "shield",
  markdown: "checklist",
  question: "question",
};

export const ApprovalCard = memo(({ card }: { card: Card }) => {
  const { id, kind, body, items, options } = card;
  const [words, setWords] = useState("");
  const answer = (given: Omit<AnswerParams, "approvalId">) =>
    post({ type: "answer", answer: { approvalId: id, ...given } });
  const changes = items.filter(({ path }) => path);
  const asks = card.typedText === "answer";
  const refusal = options.find((option) => option.id === "reject");
  const always = options.find((option) => option.kind === "allow_always");
  const whyNot = card.isDraft ? "Or reject it, saying why" : "Or say what to do instead";
  const title = visible(asks ? card.heading : card.title);

  function onSubmit(event: Event): void {
    event.preventDefault();
    if (!words.trim()) return;
    if (asks) answer({ option: "accept", text: words });
    else if (refusal) answer({ option: refusal.id, reason: words });
  }

  const button = (option: OptionView, index: number) => (
    <button
      type="button"
      class={option.kind === "allow_always" ? "link always" : index === 0 && !asks ? "primary" : "secondary"}
      onClick={() => answer({ option: option.id, reason: option === refusal ? words : "" })}
    >
      {visible(option.name.replaceAll("`", ""))}
      {changes.length > 1 && ["accept", "reject"].includes(option.id) && " all"}
    </button>
  );

  return (
    <section class={`card ${kind}`} aria-label={`Approval: ${card.title}`} onClickCapture={dropSecondClick}>
      <h2>
        <Icon name={ICONS[body]} />
        <span>{title}</span>
        {card.risk === "high" && <span class="risk">High risk</span>}
      </h2>
      {card.sessionTitle && (
        <p class="origin">
          From{" "}
          <button class="link" onClick={() => post({ type: "openSession", sessionId: card.sessionId })}>
            {card.sessionTitle}
          </button>
        </p>
      )}
      {card.warnings.map((warning) => (
        <p class="caution">⚠ {visible(warning)}</p>
      ))}
      <div class="plan-of-change">
        {body === "markdown" || asks ? <Prose text={card.summary} /> : <Details card={card} />}
        {changes.length > 0 && (
          <Changes
            items={changes}
            root={card.root}
            answer={(option, numbers) => answer({ option, items: numbers })}
          />
        )}
      </div>
      <form onSubmit={onSubmit}>
        <div class="buttons">
          {options.filter((option) => option !== always).map(button)}
          {changes.length > 1 && (
            <button type="button" class="link" onClick={act("diffAll")}>
              Open diff
            </button>
          )}
        </div>
        <input
          aria-label={asks ? "Your answer" : "Reason for rejecting"}
          placeholder={asks ? "Answer in your own words" : whyNot}
          value={words}
          onInput={(event) => setWords(event.currentTarget.value)}
        />
        {always && button(always, -1)}
      </form>
    </section>
  );
});

/** The first click of a double click may bring up another approval, with its button in the same place. */
function dropSecondClick(event: MouseEvent): void {
  if (event.detail > 1) event.stopPropagation();
}

function Details({ card: { items, summary, title, body, notes } }: { card: Card }) {
  const shown = items.filter(({ path, type }) => !path && type !== "ask");
  const repeats = summary === title || shown.some(({ text }) => text.includes(summary));
  const about = body === "diff" || repeats ? notes.join("\n") : summary;
  return (
    <>
      {about && <p class="summary">{visible(about)}</p>}
      {shown.map(({ text }) => (
        <pre class="plain">{visible(text.trimEnd())}</pre>
      ))}
    </>
  );
}
