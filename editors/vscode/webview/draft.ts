// The prompt being written, and those sent before it.
import { useRef, useState } from "preact/hooks";
import type { Attachment, Draft, Sent } from "../src/common/messages";
import { putBack } from "../src/common/returning";
import { save, saved, saveTyping, useMessages } from "./host";

const MOST_REMEMBERED = 100;
const EMPTY: Draft = { text: "", attachments: [] };

/** A reload ends what was queued, so it goes back into the input. */
export function recoverPrompts(): void {
  for (const { folder, draft } of saved.underWay.splice(0).reverse()) {
    const { text, attachments } = saved.drafts[folder] ?? EMPTY;
    saved.drafts[folder] = {
      text: [draft.text, text].filter(Boolean).join("\n"),
      attachments: [...draft.attachments, ...attachments],
    };
  }
  save();
}

function arrived(order: number): void {
  saved.underWay = saved.underWay.filter((sent) => sent.order !== order);
  save();
}

export function useDraft(folder: string) {
  const [, redraw] = useState({});
  /** How many prompts back the input is showing, and what it held before that. */
  const recall = useRef({ back: 0, own: "" }).current;
  const returned = useRef<Sent[]>([]);
  const read = (name = folder) => saved.drafts[name] ?? EMPTY;

  function change(changes: Partial<Draft>, name = folder): void {
    saved.drafts[name] = { ...read(name), ...changes };
    if (changes.attachments) save();
    else saveTyping();
    redraw({});
  }

  function attach(added: Attachment[], name = folder): void {
    const all = [...read(name).attachments, ...added];
    change({ attachments: [...new Map(all.map((one) => [JSON.stringify(one), one])).values()] }, name);
  }

  useMessages((message) => {
    if (message.type === "attach") attach(message.attachments);
    if (message.type === "delivered") arrived(message.order);
    if (message.type === "giveBack") {
      const { sent } = message;
      const result = putBack(read(sent.folder).text, returned.current, sent);
      returned.current = result.returned;
      arrived(sent.order);
      change({ text: result.text }, sent.folder);
      attach(sent.draft.attachments, sent.folder);
    }
  });

  return {
    ...read(),
    attach,
    detach: (gone: Attachment) => change({ attachments: read().attachments.filter((one) => one !== gone) }),
    write: (text: string) => {
      recall.back = 0;
      change({ text });
    },
    /** Empties the input and returns what it held. */
    take: (): Sent => {
      const draft = { ...read(), text: read().text.trim() };
      if (draft.text)
        saved.history = [...saved.history.filter((text) => text !== draft.text), draft.text].slice(
          -MOST_REMEMBERED,
        );
      recall.back = 0;
      const sent = {
        order: Math.max(Date.now(), ...saved.underWay.map(({ order }) => order + 1)),
        folder,
        draft,
      };
      saved.underWay.push(sent);
      change(EMPTY);
      return sent;
    },
    isRecalled: () => recall.back > 0,
    /** Shows an older (1) or newer (-1) prompt. False if there is none. */
    step: (by: 1 | -1): boolean => {
      const back = recall.back + by;
      if (back < 0 || back > saved.history.length) return false;
      if (!recall.back) recall.own = read().text;
      recall.back = back;
      change({ text: back ? saved.history.at(-back) : recall.own });
      return true;
    },
  };
}
