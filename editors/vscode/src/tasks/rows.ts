// How a task reads in the list.
import * as path from "node:path";
import * as vscode from "vscode";
import { ago, duration, plain } from "../labels";
import type { TaskView } from "../protocol";

const ICONS: Record<TaskView["state"], [icon: string, color?: string]> = {
  waiting: ["bell-dot", "list.warningForeground"],
  ready: ["diff", "charts.green"],
  failed: ["error", "list.errorForeground"],
  interrupted: ["warning", "list.errorForeground"],
  running: ["loading~spin"],
  queued: ["clock"],
  stopped: ["circle-slash"],
  done: ["check"],
};

export function rowOf(task: TaskView): vscode.TreeItem {
  const { title, label, size, check, usage, workspace, startedAt, endedAt, detail } = task;
  const [icon, color] = ICONS[task.state];
  const time = endedAt === null ? `started ${ago(startedAt)}` : duration(endedAt - startedAt);
  const facts = [label, size, path.basename(workspace), check, time, usage.brief].filter(Boolean);
  return Object.assign(new vscode.TreeItem(plain(title)), {
    id: task.sessionId,
    description: plain(facts.join(" · ")),
    tooltip: [title, ...facts, detail].filter(Boolean).join("\n"),
    accessibilityInformation: { label: [title, ...facts].join(", ") },
    iconPath: new vscode.ThemeIcon(icon, color ? new vscode.ThemeColor(color) : undefined),
    contextValue: task.actions.join(" "),
    command: { title: "Open", command: "baton.openSession", arguments: [task] },
  });
}
