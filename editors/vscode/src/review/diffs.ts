// Waiting changes in the native diff editor. Both sides are read-only documents from the server.
import * as path from "node:path";
import * as vscode from "vscode";
import type { Server } from "../server/server";
import type { Waiting } from "./waiting";

const SCHEME = "baton-preview";
const ALL_TITLE = "Changes proposed by Baton";

/** With an approval's id, the diff leaves out what other sessions propose. */
function sides(file: vscode.Uri, approvalId = ""): vscode.Uri[] {
  return ["before", "after"].map((query) => file.with({ scheme: SCHEME, query, fragment: approvalId }));
}

/** The one approval that a side of a diff shows, if it shows only one. */
export function approvalOf(uri: vscode.Uri): string | undefined {
  return (uri.scheme === SCHEME && uri.fragment) || undefined;
}

/** The file itself, given it or a side of its diff. */
export function fileOf(uri: vscode.Uri): vscode.Uri {
  return uri.scheme === SCHEME ? uri.with({ scheme: "file", query: "", fragment: "" }) : uri;
}

export async function showDiff(file: vscode.Uri, approvalId?: string): Promise<void> {
  await vscode.commands.executeCommand(
    "vscode.diff",
    ...sides(file, approvalId),
    `${path.basename(file.fsPath)} (proposed)`,
  );
}

export async function showAllDiffs(waiting: Waiting, approvalId?: string): Promise<void> {
  await vscode.commands.executeCommand(
    "vscode.changes",
    approvalId ? `${ALL_TITLE} [${approvalId}]` : ALL_TITLE,
    waiting.changedFiles(approvalId).map((file) => [file, ...sides(file, approvalId)]),
  );
}

/** The stable API tells nothing of a tab with many diffs but its label. */
export function approvalOfTab(tab = vscode.window.tabGroups.activeTabGroup.activeTab): string | undefined {
  return tab?.label.startsWith(ALL_TITLE) ? /\[(.+)\]/.exec(tab.label)?.[1] : undefined;
}

export function isShowingAllDiffs(): boolean {
  return vscode.window.tabGroups.activeTabGroup.activeTab?.label.startsWith(ALL_TITLE) ?? false;
}

export function registerDiffs(server: Server, waiting: Waiting): vscode.Disposable {
  const changed = new vscode.EventEmitter<vscode.Uri>();

  function refresh(): void {
    if (server.obstacle) return;
    const waits = (side: vscode.Uri) =>
      waiting.changedFiles(approvalOf(side)).map(String).includes(fileOf(side).toString());
    const answered = vscode.window.tabGroups.all
      .flatMap((group) => group.tabs)
      .filter((tab) =>
        tab.input instanceof vscode.TabInputTextDiff
          ? tab.input.modified.scheme === SCHEME && !waits(tab.input.modified)
          : tab.label.startsWith(ALL_TITLE) && !waiting.changesOf(approvalOfTab(tab)).length,
      );
    if (answered.length) void vscode.window.tabGroups.close(answered, true);
    for (const { uri } of vscode.workspace.textDocuments) if (uri.scheme === SCHEME) changed.fire(uri);
  }

  return vscode.Disposable.from(
    waiting.onDidChange(refresh),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      onDidChange: changed.event,
      async provideTextDocumentContent(uri) {
        const { before, after } = await server.request("baton/preview", {
          uri: fileOf(uri).toString(),
          approvalId: approvalOf(uri),
        });
        // For applied changes the server's `after` is the text without them.
        const own = waiting
          .changesOf(approvalOf(uri))
          .filter((one) => one.uri.toString() === fileOf(uri).toString());
        const [left, right] =
          own.length && own.every(({ applied }) => applied) ? [after, before] : [before, after];
        return uri.query === "before" ? left : right;
      },
    }),
  );
}
