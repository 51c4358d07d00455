// The transcript's entries as the rows that are drawn.
import type { ToolCall } from "@agentclientprotocol/sdk";
import type { Entry } from "./transcript";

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
