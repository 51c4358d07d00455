import { memo } from "preact/compat";
import { useRef, useState } from "preact/hooks";
import type { AnswerParams, OptionView } from "../src/protocol";
import type { Card } from "../src/common/messages";
import { plural, visible } from "../src/common/text";
import { Changes } from "./Changes";
import { Icon } from "./controls";
import { post } from "./host";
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
  const rejectButton = useRef<HTMLButtonElement>(null);
  const changes = items.filter(({ path }) => path);
  const waiting = changes.filter(({ status }) => status === "waiting");
  const conflicts = waiting.filter(({ conflict }) => conflict).length;
  const asks = card.typedText === "answer";
  const refusal = options.find((option) => option.id === "reject");
  const always = options.find((option) => option.kind === "allow_always");
  const whyNot = card.isApplied
    ? "Or revert, saying why"
    : card.isDraft
      ? "Or reject it, saying why"
      : "Or say what to do instead";
  // A draft's option to put off the answer is for dialogs. A card can simply be left.
  const buttons = options.filter((option) => option === refusal || option.kind === "allow_once");
  const title = visible(asks ? card.heading : card.title);

  /** The words go with a rejection as its reason, and otherwise with the last answer, as a message to the turn. */
  function answer(option: string, numbers?: number[]): void {
    const given: AnswerParams = { approvalId: id, option, items: numbers };
    const text = words.trim();
    const isLast = !numbers || numbers.length === waiting.length;
    if (option === refusal?.id) post({ type: "answer", answer: { ...given, reason: text } });
    else
      post({
        type: "answer",
        answer: given,
        remark: isLast && text ? { sessionId: card.sessionId, text } : undefined,
      });
    if (option === refusal?.id || isLast) setWords("");
  }

  function onSubmit(event: Event): void {
    event.preventDefault();
    if (!words.trim()) return;
    if (asks) post({ type: "answer", answer: { approvalId: id, option: "accept", text: words } });
    else if (waiting.length > 1)
      rejectButton.current?.focus(); // the words may be about just one hunk
    else if (refusal) answer(refusal.id);
  }

  const button = (option: OptionView, index: number) => (
    <button
      type="button"
      class={option.kind === "allow_always" ? "link always" : index === 0 && !asks ? "primary" : "secondary"}
      ref={option === refusal ? rejectButton : undefined}
      onClick={() => answer(option.id)}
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
      {card.folderName && <p class="origin">In {card.folderName}</p>}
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
          <Changes card={card} items={changes} answer={changes.length > 1 ? answer : undefined} />
        )}
      </div>
      <form onSubmit={onSubmit}>
        {conflicts > 0 && (
          <div class="notice warning">
            <Icon name="warning" />
            You changed the lines of {plural(conflicts, "hunk")}.{" "}
            {card.isApplied ? "Reverting leaves your text there." : "Keep yours, take Baton's, or edit."}
          </div>
        )}
        <div class="buttons">
          {buttons.map(button)}
          {changes.length > 1 && (
            <button type="button" class="link" onClick={() => post({ type: "diff", approvalId: id })}>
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
        {words && !asks && (
          <span class="hint">
            {waiting.length > 1
              ? "Goes with the next ✕, or with your last answer."
              : `Enter: ${refusal?.name ?? ""}, with this reason.`}
          </span>
        )}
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
