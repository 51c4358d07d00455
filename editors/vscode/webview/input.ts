// The prompt being written, and those sent before it.
import { useRef, useState } from "preact/hooks";
import type { Attachment, Prompt, Sent } from "../src/common/messages";
import { newPromptId } from "../src/common/transcript";
import { putBack } from "../src/common/returning";
import { save, saved, saveTyping, useMessages } from "./host";

const MOST_REMEMBERED = 100;
const EMPTY: Prompt = { text: "", attachments: [] };

function arrived(id: string): void {
  saved.outbox = saved.outbox.filter((sent) => sent.id !== id);
  save();
}

export function useInput(folder: string) {
  const [, redraw] = useState({});
  /** How many prompts back the input is showing, and what it held before that. */
  const recall = useRef({ back: 0, own: "" }).current;
  const returned = useRef<Sent[]>([]);
  const read = (name = folder) => saved.inputs[name] ?? EMPTY;

  function change(changes: Partial<Prompt>, name = folder): void {
    saved.inputs[name] = { ...read(name), ...changes };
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
    if (message.type === "delivered") arrived(message.id);
    if (message.type === "giveBack") {
      const { sent } = message;
      const result = putBack(read(sent.folder).text, returned.current, sent);
      returned.current = result.returned;
      arrived(sent.id);
      change({ text: result.text }, sent.folder);
      attach(sent.prompt.attachments, sent.folder);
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
    take: (how: Pick<Sent, "sessionId" | "steer">): Sent => {
      const prompt = { ...read(), text: read().text.trim() };
      if (prompt.text)
        saved.history = [...saved.history.filter((text) => text !== prompt.text), prompt.text].slice(
          -MOST_REMEMBERED,
        );
      recall.back = 0;
      const sent = {
        ...how,
        id: newPromptId(),
        order: Math.max(Date.now(), ...saved.outbox.map(({ order }) => order + 1)),
        folder,
        prompt,
      };
      saved.outbox.push(sent);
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
