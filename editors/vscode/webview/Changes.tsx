// The files of an approval, each hunk with its own answer.
import { useState } from "preact/hooks";
import type { Card, CardItem, HunkAction } from "../src/common/messages";
import { visible } from "../src/common/text";
import { FileLink, Icon, IconButton, relative } from "./controls";
import { Diff } from "./Diff";
import { post } from "./host";

/** Files that begin after this many hunks start folded, so that a large review opens at once. */
const MOST_UNFOLDED = 20;
const OUTCOMES: Partial<Record<CardItem["status"], string>> = { done: "applied", unknown: "outcome unknown" };

interface Props {
  card: Card;
  items: CardItem[];
  /** Absent where the card's own buttons answer the only change. */
  answer?: (option: "accept" | "reject", numbers: number[]) => void;
}

export function Changes({ card, items, answer }: Props) {
  return (
    <>
      {[...new Set(items.map(({ path }) => path))].map((path) => (
        <File
          key={path}
          path={path}
          card={card}
          items={items.filter((item) => item.path === path)}
          answer={answer}
          unfolded={items.findIndex((item) => item.path === path) < MOST_UNFOLDED}
        />
      ))}
    </>
  );
}

function File({ path, card, items, answer, unfolded }: Props & { path: string; unfolded: boolean }) {
  const [open, setOpen] = useState(unfolded);
  const name = visible(relative(path, card.root));
  const signs = items.flatMap(linesOf).map((line) => line.charAt(0));
  const count = (sign: string) => signs.filter((one) => one === sign).length;
  const waiting = items.filter(({ status }) => status === "waiting");
  return (
    <div class="file">
      <div class="row name">
        <IconButton
          icon={open ? "chevron-down" : "chevron-right"}
          label={`${open ? "Fold" : "Unfold"} ${name}`}
          onClick={() => setOpen(!open)}
        />
        {items[0]?.type === "create" ? (
          <span class="clipped">{name}</span>
        ) : (
          <FileLink path={path} line={(waiting[0] ?? items[0])?.line}>
            {name}
          </FileLink>
        )}
        {count("+") > 0 && <span class="added">+{count("+")}</span>}
        {count("-") > 0 && <span class="removed">−{count("-")}</span>}
        {!open && waiting.some(({ conflict }) => conflict) && <Icon name="warning" label="conflict" />}
        <span class="spacer" />
        {waiting.some(({ type }) => type !== "move") && (
          <IconButton
            icon="diff"
            label={`Show the diff of ${name}`}
            onClick={() => post({ type: "diff", approvalId: card.id, path })}
          />
        )}
        {waiting.length > 1 && (
          <Answers place={`all of ${name}`} card={card} items={waiting} answer={answer} />
        )}
      </div>
      {open && items.map((item) => <Hunk key={item.number} item={item} card={card} answer={answer} />)}
    </div>
  );
}

function Hunk({ item, card, answer }: Omit<Props, "items"> & { item: CardItem }) {
  const { root, isApplied } = card;
  const { status, line, path, type, conflict, to } = item;
  const waits = status === "waiting";
  const name = visible(relative(path, root));
  const whole = {
    edit: "",
    create: "New file",
    delete: isApplied ? "Deleted" : "Delete this file",
    move: `${isApplied ? "Moved" : "Move"} to ${visible(relative(to, root))}`,
  } as Record<string, string>;
  return (
    <div class={`hunk ${conflict ? "conflict" : status}`}>
      <div class="row">
        {whole[type] || (
          <FileLink path={path} line={line}>
            Line {line}
          </FileLink>
        )}
        <span class="spacer" />
        {conflict && <span class="outcome">conflict</span>}
        {!waits && <span class="outcome">{OUTCOMES[status] ?? status}</span>}
        {waits && (
          <Answers
            place={type === "edit" ? `${name}:${line}` : name}
            card={card}
            items={[item]}
            answer={answer}
          />
        )}
      </div>
      {waits && <Diff path={path} text={linesOf(item).join("\n")} />}
    </div>
  );
}

/** The buttons of one hunk, or of all in a file. */
function Answers({ place, card, items, answer }: Props & { place: string }) {
  const numbers = items.map(({ number }) => number);
  const only = items.length === 1 ? items[0] : undefined;
  const conflict = items.every((item) => item.conflict);
  const settles = conflict && !card.isApplied;
  const [yes, no] = card.isApplied ? ["Keep", "Revert"] : ["Accept", settles ? "Keep mine at" : "Reject"];
  const offer = (action: HunkAction, icon: string, verb: string) =>
    only && (
      <IconButton
        icon={icon}
        label={`${verb} ${place}`}
        onClick={() => post({ type: "hunk", action, approvalId: card.id, number: only.number })}
      />
    );
  return (
    <>
      {only?.redoable && !conflict && offer("commentOnHunk", "comment", "Comment on")}
      {only?.editable && offer("editHunk", "edit", conflict ? "Compare and edit" : "Edit")}
      {only?.editable && settles && offer("takeBatons", "check", "Take Baton's at")}
      {answer && !settles && (
        <IconButton icon="check" label={`${yes} ${place}`} onClick={() => answer("accept", numbers)} />
      )}
      {answer && (
        <IconButton
          icon={card.isApplied ? "discard" : "close"}
          label={`${no} ${place}`}
          onClick={() => answer("reject", numbers)}
        />
      )}
    </>
  );
}

function linesOf({ text }: CardItem): string[] {
  return text.split("\n").filter((line) => line && !line.startsWith("@@"));
}
