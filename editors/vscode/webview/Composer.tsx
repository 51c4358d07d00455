import { memo } from "preact/compat";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Attachment, ChatState } from "../src/common/messages";
import { AttachmentLink, IconButton } from "./controls";
import { useInput } from "./input";
import { act, post, useMessages } from "./host";
import { addressOf, readImages } from "./images";
import { type Suggestion, useSuggestions } from "./suggestions";
import { Toolbar } from "./Toolbar";

export const Composer = memo(({ state }: { state: ChatState }) => {
  const typed = useInput(state.folder?.uri ?? "");
  const input = useRef<HTMLTextAreaElement>(null);
  /** Where the user last typed. Without it there are no suggestions. */
  const [caret, setCaret] = useState<number>();
  const [index, setIndex] = useState(0);
  const suggestions = useSuggestions(typed.text.slice(0, caret ?? 0), state.commands);
  const chosen = suggestions[index] ?? suggestions[0];
  const question = state.cards.find(({ typedText, sessionTitle }) => typedText === "answer" && !sessionTitle);
  const canSend = !state.obstacle && Boolean(typed.text.trim() || typed.attachments.length);

  useMessages(({ type }) => {
    if (type === "focus") input.current?.focus();
  });
  // When a card is answered its button goes, and the keyboard would be left nowhere.
  useEffect(() => {
    if (document.hasFocus() && document.activeElement === document.body) input.current?.focus();
  }, [state.cards.map(({ id }) => id).join()]);
  useLayoutEffect(() => {
    document.getElementById("chosen")?.scrollIntoView({ block: "nearest" });
  }, [index]);

  function send(steer: boolean): void {
    if (question && /^[^/]/.test(typed.text.trim()) && !typed.attachments.length) {
      post({
        type: "answer",
        answer: { approvalId: question.id, option: "accept", text: typed.text.trim() },
      });
      typed.write("");
    } else if (canSend) {
      post({
        type: "send",
        sent: typed.take({ sessionId: state.status?.sessionId, steer: steer && state.busy }),
      });
    }
    setCaret(undefined);
    input.current?.focus();
  }

  function complete({ completed }: Suggestion): void {
    input.current?.setRangeText(completed, 0, caret ?? 0, "end");
    typed.write(input.current?.value ?? "");
    setCaret(undefined);
  }

  /** True if the key was the list's. */
  function chooseWith(key: string, suggestion: Suggestion): boolean {
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (step) setIndex((index + step + suggestions.length) % suggestions.length);
    else if (key === "Escape") setCaret(undefined);
    else if (key === "Tab" || (key === "Enter" && suggestion.completed.trim() !== typed.text))
      complete(suggestion);
    else return false;
    return true;
  }

  function editWith(
    { key, ctrlKey, metaKey }: KeyboardEvent,
    { selectionStart, selectionEnd }: HTMLTextAreaElement,
  ): boolean {
    if (key === "ArrowUp") return (selectionEnd === 0 || typed.isRecalled()) && typed.step(1);
    if (key === "ArrowDown") return selectionStart === typed.text.length && typed.step(-1);
    if (key === "Enter") send(ctrlKey || metaKey);
    else if (key === "Escape" && state.busy) act("stop")();
    else return false;
    return true;
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.isComposing || event.shiftKey || !input.current) return;
    if ((chosen && chooseWith(event.key, chosen)) || editWith(event, input.current)) {
      event.preventDefault();
      event.stopPropagation();
    } else if (/^(Arrow|Home|End)/.test(event.key)) {
      setCaret(undefined);
    }
  }

  function takeImages(event: Event, data: DataTransfer | null): void {
    // Text copied from an office program comes with a picture of itself.
    const images = event.type === "paste" && data?.getData("text/plain") ? [] : readImages(data?.files ?? []);
    if (!images.length) return;
    event.preventDefault();
    void Promise.all(images).then(typed.attach);
  }

  return (
    <div class="composer">
      {chosen && (
        <ul
          id="suggestions"
          role="listbox"
          aria-label="Suggestions"
          onMouseDown={(event) => event.preventDefault()}
        >
          {suggestions.map((one) => (
            <li
              role="option"
              id={one === chosen ? "chosen" : undefined}
              aria-selected={one === chosen}
              onClick={() => complete(one)}
            >
              <span>{one.label}</span>
              <span class="detail clipped">{[one.hint, one.detail].filter(Boolean).join("  ")}</span>
            </li>
          ))}
        </ul>
      )}
      {typed.attachments.length > 0 && (
        <div class="chips">
          {typed.attachments.map((one) => (
            <Chip attachment={one} onRemove={() => typed.detach(one)} />
          ))}
        </div>
      )}
      <div class="grows" data-text={typed.text}>
        <textarea
          ref={input}
          rows={1}
          aria-label="Prompt"
          aria-autocomplete="list"
          aria-controls={chosen && "suggestions"}
          aria-activedescendant={chosen && "chosen"}
          placeholder={
            question ? "Answer the question" : state.busy ? "Queue a message, or steer" : "Ask Baton"
          }
          value={typed.text}
          onInput={({ currentTarget }) => {
            typed.write(currentTarget.value);
            setCaret(currentTarget.selectionEnd);
            setIndex(0);
          }}
          onKeyDown={onKeyDown}
          onBlur={() => setCaret(undefined)}
          onClick={() => setCaret(undefined)}
          onPaste={(event) => takeImages(event, event.clipboardData)}
          onDrop={(event) => takeImages(event, event.dataTransfer)}
        />
      </div>
      <Toolbar state={state} canSend={canSend} send={send} />
    </div>
  );
});

function Chip({ attachment, onRemove }: { attachment: Attachment; onRemove: () => void }) {
  return (
    <span class="chip">
      {attachment.kind === "image" ? (
        <>
          <img src={addressOf(attachment)} alt="" />
          <span class="clipped">{attachment.name}</span>
        </>
      ) : (
        <AttachmentLink
          icon={attachment.kind}
          name={attachment.name}
          uri={
            attachment.kind === "file"
              ? attachment.uri
              : `${attachment.selection.uri}#L${attachment.selection.startLine + 1}`
          }
        />
      )}
      <IconButton icon="close" label={`Remove ${attachment.name}`} onClick={onRemove} />
    </span>
  );
}
