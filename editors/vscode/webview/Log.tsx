import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { rowsOf } from "../src/common/rows";
import type { Entry } from "../src/common/transcript";
import { Icon, IconButton } from "./controls";
import { EntryView } from "./EntryView";
import { LastTurnActions } from "./MessageActions";
import { useScroll } from "./scroll";

/** Entries are drawn from the end, this many at a time, as the user scrolls up. */
const PAGE = 30;

interface Props {
  entries: Entry[];
  root: string;
  working: boolean;
  idle: boolean;
  children: ComponentChildren;
}

export function Log({ entries, root, working, idle, children }: Props) {
  const [asked, ask] = useState(Infinity);
  const start = useRef(Infinity);
  const scroll = useScroll(() => showEarlier());
  if (entries.length) start.current = Math.min(start.current, asked, Math.max(entries.length - PAGE, 0));
  const first = Math.min(start.current, entries.length);

  function showEarlier(): void {
    if (!first) return;
    scroll.hold();
    ask(Math.max(first - PAGE, 0));
  }

  useLayoutEffect(scroll.restore, [first]);
  const lastPrompt = entries.findLastIndex(({ kind }) => kind === "user");
  useLayoutEffect(scroll.toEnd, [lastPrompt]);

  return (
    <div class="log">
      <div
        class="scroller"
        ref={scroll.scroller}
        onScroll={scroll.onScroll}
        role="log"
        aria-live="off"
        aria-label="Conversation"
        tabIndex={0}
      >
        <div class={idle ? "entries idle" : "entries"} ref={scroll.content}>
          {first > 0 && (
            <button class="link earlier" onClick={showEarlier}>
              Show earlier messages
            </button>
          )}
          {rowsOf(entries, first).map(({ index, entry, others }) => (
            <EntryView
              key={index}
              entry={entry}
              others={others}
              root={root}
              live={working && index === entries.length - 1}
            />
          ))}
          {idle && (
            <LastTurnActions
              prompt={entries.findLast((one) => one.kind === "user" && one.turn)}
              last={entries.at(-1)}
            />
          )}
          {working && (
            <div class="working">
              <Icon name="loading" /> Working…
            </div>
          )}
          {children}
        </div>
      </div>
      {scroll.away && (
        <div class="to-end">
          <IconButton icon="arrow-down" label="Scroll to the end" onClick={scroll.toEnd} />
        </div>
      )}
    </div>
  );
}
