// How a hunk's proposed text is drawn. VS Code's stable API cannot add lines to an editor without changing
// the buffer, so a few changed words are drawn inside their line, and all else in a box between the lines.
import type { HunkView } from "../protocol";
import { plural, visible } from "../common/text";

const LONGEST_SWAP = 30;
/** Text that is added further right than this may be off the screen. */
const FARTHEST_COLUMN = 80;

type Lines = Pick<HunkView, "line" | "old" | "new"> & { applied?: boolean };

/** In `line`, the characters from `start` to `end` give way to `text`. */
export interface Swap {
  line: number;
  start: number;
  end: number;
  text: string;
}

/** Undefined unless the hunk reads well inside its lines. `all` is every hunk of the file. */
export function swapsOf(hunk: Lines, all: Lines[]): Swap[] | undefined {
  if (
    hunk.applied ||
    hunk.old.length !== hunk.new.length ||
    all.some((other) => other !== hunk && overlap(hunk, other))
  )
    return undefined;
  const swaps = hunk.old.map((before, index) => swapOf(hunk.line + index, before, hunk.new[index] ?? ""));
  return swaps.every((swap) => swap !== undefined) ? swaps : undefined;
}

export function needsBox(hunk: Lines, all: Lines[]): boolean {
  return hunk.new.length > 0 && !swapsOf(hunk, all);
}

/** The line that a hunk's box hangs under. Undefined if it stands above the first. */
export function boxLine({ line, old }: Lines, lineCount: number): number | undefined {
  const after = Math.min(line + old.length, lineCount);
  return after ? after - 1 : undefined;
}

/** The hunks that a cursor on this line is at. The line above an insertion counts if no hunk is nearer. */
export function hunksAt<T extends Lines>(hunks: T[], cursor: number, lineCount: number): T[] {
  const on = hunks.filter(({ line, old }) => {
    const first = Math.min(line, lineCount - 1);
    return first <= cursor && cursor < first + Math.max(old.length, 1);
  });
  return on.length ? on : hunks.filter(({ line, old }) => !old.length && line === cursor + 1);
}

export function describeHunk({ line, old, new: proposed, applied }: Lines): string {
  if (applied) return describeApplied(proposed.length, old.length);
  if (!old.length) return `Add ${plural(proposed.length, "line")}${line ? "" : " above line 1"}`;
  if (!proposed.length) return `Remove ${plural(old.length, "line")}`;
  if (old.length === proposed.length) return `Change ${plural(old.length, "line")}`;
  return `Replace ${plural(old.length, "line")} with ${proposed.length}`;
}

function describeApplied(before: number, now: number): string {
  if (!before) return `Added ${plural(now, "line")}`;
  if (!now) return `Removed ${plural(before, "line")}`;
  return before === now ? `Changed ${plural(now, "line")}` : `Replaced ${plural(before, "line")} with ${now}`;
}

function swapOf(line: number, before: string, after: string): Swap | undefined {
  const [was, now] = [words(before), words(after)];
  const head = shared(was, now);
  const tail = shared(was.slice(head).reverse(), now.slice(head).reverse());
  const start = was.slice(0, head).join("").length;
  const end = was.slice(0, was.length - tail).join("").length;
  const text = visible(now.slice(head, now.length - tail).join(""));
  const keepsAWord = /[\p{L}\p{N}]/u.test(before.slice(0, start) + before.slice(end));
  const short = Math.max(text.length, end - start) <= LONGEST_SWAP && end + text.length <= FARTHEST_COLUMN;
  return before === after || (keepsAWord && short) ? { line, start, end, text } : undefined;
}

function overlap(a: Lines, b: Lines): boolean {
  return a.line < b.line + b.old.length && b.line < a.line + a.old.length;
}

function words(text: string): string[] {
  return text.match(/[\p{L}\p{N}_]+|[^]/gu) ?? [];
}

function shared(a: string[], b: string[]): number {
  const index = a.findIndex((word, at) => word !== b[at]);
  return index < 0 ? a.length : index;
}
