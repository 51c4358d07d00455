// The list of what is going on, in every workspace.
import * as vscode from "vscode";
import type { Chats } from "../chat/chats";
import { send } from "../chat/prompts";
import type { ChatView } from "../chat/view";
import { registerCommands } from "../commands";
import type { Params, TaskView } from "../protocol";
import { goToApproval } from "../review/moving";
import type { Waiting } from "../review/waiting";
import type { Server } from "../server/server";
import { openSession } from "../sessions/opening";
import { rowOf } from "./rows";

const CLOCK_MS = 30_000;

export function registerTasks(
  server: Server,
  chats: Chats,
  view: ChatView,
  waiting: Waiting,
): vscode.Disposable {
  const changed = new vscode.EventEmitter<undefined>();
  /** Undefined until the view is first shown, so that a server keeps up no list that nobody looks at. */
  let tasks: TaskView[] | undefined;

  function show(latest: TaskView[] | undefined): void {
    tasks = latest;
    changed.fire(undefined);
  }

  async function getChildren(): Promise<TaskView[]> {
    if (server.obstacle) return [];
    const listed = tasks ?? (await server.request("acp/_baton/tasks", {})).tasks;
    return (tasks ??= listed);
  }

  const act = ({ sessionId }: TaskView, action: Params<"acp/_baton/task">["action"]) =>
    server.request("acp/_baton/task", { sessionId, action });

  async function reviewTask(task: TaskView): Promise<void> {
    await openSession(chats, task.sessionId, task.root);
    if (chats.shown?.id !== task.sessionId) return; // it is in another workspace
    const { approvalId } = await act(task, "review");
    if (approvalId) await goToApproval(waiting, approvalId);
  }

  async function continueInBackground(): Promise<void> {
    await send(server, chats, view, { text: "/background", attachments: [] });
  }

  async function discardTask(task: TaskView): Promise<void> {
    const detail = "It is stopped, and its draft cannot be brought back. Your files stay as they are.";
    if (
      await vscode.window.showWarningMessage(`Discard “${task.title}”?`, { modal: true, detail }, "Discard")
    )
      await act(task, "discard");
  }

  server.on("acp/_baton/tasks_changed", (list) => show(list.tasks));
  const clock = setInterval(
    () => tasks?.some(({ endedAt }) => endedAt === null) && changed.fire(undefined),
    CLOCK_MS,
  );
  return vscode.Disposable.from(
    { dispose: () => clearInterval(clock) },
    server.onDidChange(() => show(undefined)),
    vscode.window.registerTreeDataProvider("baton.tasks", {
      onDidChangeTreeData: changed.event,
      getChildren,
      getTreeItem: rowOf,
    }),
    registerCommands({
      showTasks: () => vscode.commands.executeCommand("baton.tasks.focus"),
      stopTask: (task: TaskView) => act(task, "stop"),
      continueTask: (task: TaskView) => act(task, "continue"),
      continueInBackground,
      reviewTask,
      discardTask,
    }),
  );
}
