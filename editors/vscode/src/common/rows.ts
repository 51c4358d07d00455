// The transcript's entries as the rows that are drawn.
import type { ToolCall } from "@agentclientprotocol/sdk";
import type { UpdateExtras } from "../protocol";
import { extrasOf, type Entry } from "./transcript";

export type EditStatus = NonNullable<UpdateExtras["edit"]>["status"];

/** `others` are further edits to the file of the tool call in `entry`. */
export interface Row {
  index: number;
  entry: Entry;
  others?: ToolCall[];
}

/** Edits to one file are one row, unless something other than edits comes between them. */
export function rowsOf(entries: Entry[], first: number): Row[] {
  const rows: Row[] = [];
  const byFile = new Map<string, Row>();
  entries.slice(first).forEach((entry, offset) => {
    const call = entry.kind === "tool" && entry.call.kind === "edit" ? entry.call : undefined;
    const file = call?.locations?.[0]?.path;
    const row = file ? byFile.get(file) : undefined;
    if (call && row) {
      row.others = [...(row.others ?? []), call];
      return;
    }
    const own = { index: first + offset, entry };
    rows.push(own);
    if (file) byFile.set(file, own);
    else byFile.clear();
  });
  return rows;
}

/** What became of a row's edits. A call that failed before it had a plan has no outcome of its own. */
export function outcomeOf(calls: ToolCall[]): EditStatus | undefined {
  if (
    !calls.some((call) => extrasOf(call).edit) ||
    calls.some(({ status }) => status !== "completed" && status !== "failed")
  )
    return undefined;
  const all = new Set(
    calls.flatMap((call) => extrasOf(call).edit?.status ?? (call.status === "failed" ? "failed" : [])),
  );
  return all.size > 1 && (all.has("applied") || all.has("partly_applied")) ? "partly_applied" : [...all][0];
}
