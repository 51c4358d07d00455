// How a session reads in a list.
import * as vscode from "vscode";
import { ago } from "../labels";
import type { SessionView } from "../protocol";

export function titleOf(session: SessionView): string {
  return session.title || session.preview || "Untitled session";
}

export function summaryOf({ state, source, updatedAt, draftFiles }: SessionView): string {
  const place = { acp: "", cli: "terminal" }[source] ?? source;
  return [state === "idle" ? ago(updatedAt) : state, draftFiles && "draft", place]
    .filter(Boolean)
    .join(" · ");
}

export function iconOf({ state, pinned, source }: SessionView): vscode.ThemeIcon {
  if (state === "waiting")
    return new vscode.ThemeIcon("bell-dot", new vscode.ThemeColor("list.warningForeground"));
  if (state === "running") return new vscode.ThemeIcon("loading~spin");
  return new vscode.ThemeIcon(pinned ? "pinned" : source === "cli" ? "terminal" : "comment");
}

export function pinnedFirst(sessions: SessionView[]): SessionView[] {
  return sessions.toSorted((a, b) => Number(b.pinned) - Number(a.pinned));
}
