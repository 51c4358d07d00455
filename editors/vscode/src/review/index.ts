import * as vscode from "vscode";
import { registerCommands, setContext } from "../commands";
import type { Chats } from "../chat/chats";
import { plain } from "../labels";
import type { Server } from "../server/server";
import { answerTargets } from "./answering";
import { registerBadges } from "./badges";
import { registerBoxes, type Box } from "./boxes";
import { registerDecorations } from "./decorations";
import {
  approvalOf,
  approvalOfTab,
  fileOf,
  isShowingAllDiffs,
  registerDiffs,
  showAllDiffs,
  showDiff,
} from "./diffs";
import { registerLenses } from "./lenses";
import { followMoves } from "./moved";
import { changesAtCursor, goToChange } from "./moving";
import type { Change, Target, Waiting } from "./waiting";

type Option = "accept" | "reject";

export function registerReview(server: Server, waiting: Waiting, chats: Chats): vscode.Disposable {
  const activeFile = () => vscode.window.activeTextEditor?.document.uri;

  /** Away from any hunk the key only goes to one, so that nothing is answered unseen. */
  async function answerHunk(option: Option, given?: Target | Box): Promise<unknown> {
    if (given) return answerTargets(server, option, ["target" in given ? given.target : given]);
    const here = changesAtCursor(waiting);
    if (!here.length) return goToChange(waiting, 1);
    return answerTargets(server, option, here.length > 1 ? await pickOne(option, here) : here);
  }

  async function pickOne(option: Option, changes: Change[]): Promise<Change[]> {
    const items = changes.map((change) => ({
      label: plain(waiting.approvals.find(({ id }) => id === change.approvalId)?.sessionTitle ?? ""),
      description: plain(change.hunk?.new.join(" ") ?? ""),
      change,
    }));
    const picked = await vscode.window.showQuickPick(items, {
      placeHolder: `Whose change do you ${option}?`,
    });
    return picked ? [picked.change] : [];
  }

  async function answerFile(option: Option, given = activeFile()): Promise<void> {
    if (!given) return;
    const own = waiting
      .changesOf(approvalOf(given))
      .filter(({ uri }) => uri.toString() === fileOf(given).toString());
    await answerTargets(server, option, own);
  }

  return vscode.Disposable.from(
    registerDecorations(waiting),
    registerBoxes(waiting),
    registerLenses(waiting),
    registerBadges(waiting),
    followMoves(waiting, chats),
    registerDiffs(server, waiting),
    registerIndicators(waiting),
    registerCommands({
      acceptHunk: (hunk?: Target | Box) => answerHunk("accept", hunk),
      rejectHunk: (hunk?: Target | Box) => answerHunk("reject", hunk),
      acceptFile: (file?: vscode.Uri) => answerFile("accept", file),
      rejectFile: (file?: vscode.Uri) => answerFile("reject", file),
      acceptAll: () => answerTargets(server, "accept", waiting.changesOf(approvalOfTab())),
      rejectAll: () => answerTargets(server, "reject", waiting.changesOf(approvalOfTab())),
      nextHunk: () => goToChange(waiting, 1),
      previousHunk: () => goToChange(waiting, -1),
      diffFile: (file = activeFile()) => file && showDiff(fileOf(file)),
      diffAll: () => showAllDiffs(waiting),
      review: async () => (await goToChange(waiting, 1)) || vscode.commands.executeCommand("baton.openChat"),
    }),
  );
}

/** The status item, and the context keys behind menus and key bindings. */
function registerIndicators(waiting: Waiting): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("waiting", vscode.StatusBarAlignment.Left);
  item.name = "Baton";
  item.command = "baton.review";
  item.tooltip = "Review what Baton is waiting for";
  item.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");

  function markEditor(): void {
    setContext("showingAllDiffs", isShowingAllDiffs());
  }

  function update(): void {
    const files = waiting.changedFiles();
    setContext("hasChanges", files.length > 0);
    // `resourcePath` is the first form for a local file, and the second for any other.
    setContext(
      "reviewPaths",
      files.flatMap((file) => [file.fsPath, file.path]),
    );
    markEditor();
    item.text = `$(bell-dot) Baton: ${waiting.summary}`;
    if (waiting.count) item.show();
    else item.hide();
  }

  return vscode.Disposable.from(
    item,
    waiting.onDidChange(update),
    vscode.window.onDidChangeActiveTextEditor(markEditor),
    vscode.window.tabGroups.onDidChangeTabs(markEditor),
  );
}
