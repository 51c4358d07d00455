// The buttons on a message, and those under the last turn.
import { useState } from "preact/hooks";
import type { Revisit } from "../src/common/messages";
import { typedText, type Entry } from "../src/common/transcript";
import { IconButton } from "./controls";
import { act, post } from "./host";

const COPIED_MS = 1200;

type Prompt = Extract<Entry, { kind: "user" }>;

function revisit(how: Revisit, { turn = "" }: Prompt): () => void {
  return () => post({ type: "revisit", how, promptId: turn });
}

export function CopyButton({ label, text }: { label: string; text: string }) {
  const [copied, setCopied] = useState(false);
  function copy(): void {
    post({ type: "copy", text });
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MS);
  }
  return <IconButton icon={copied ? "check" : "copy"} label={label} onClick={copy} />;
}

export function PromptActions({ prompt }: { prompt: Prompt }) {
  return (
    <div class="actions">
      <CopyButton label="Copy this prompt" text={typedText(prompt.blocks)} />
      {prompt.turn && (
        <div class="rewinds">
          <IconButton
            icon="diff"
            label="Review this turn's changes"
            onClick={() => post({ type: "walk", turn: prompt.turn ?? "" })}
          />
          <IconButton icon="edit" label="Edit and resend" onClick={revisit("edit", prompt)} />
          <IconButton icon="refresh" label="Retry" onClick={revisit("retry", prompt)} />
          <IconButton icon="discard" label="Restore to here" onClick={revisit("restore", prompt)} />
        </div>
      )}
    </div>
  );
}

export function LastTurnActions({ prompt, last }: { prompt?: Entry; last?: Entry }) {
  if (
    prompt?.kind !== "user" ||
    !prompt.turn ||
    prompt.forgotten ||
    last?.kind !== "notice" ||
    last.severity !== "error"
  )
    return null;
  return (
    <div class="last-turn">
      <button class="primary" onClick={revisit("goOn", prompt)}>
        Try Again
      </button>
      <button class="secondary" onClick={act("chooseModel")}>
        Choose a Model
      </button>
    </div>
  );
}
