import * as vscode from "vscode";
import { registerCommands, setContext } from "../commands";
import type { Chats } from "../chat/chats";
import { plain } from "../labels";
import type { Server } from "../server/server";
import { acceptVersion, answerTargets } from "./answering";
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
import { Editing } from "./editing";
import { registerLenses } from "./lenses";
import { followMoves } from "./moved";
import { changesAtCursor, goToChange } from "./moving";
import { commentOn } from "./redoing";
import type { Change, Target, Waiting } from "./waiting";
import { walk } from "./walking";

type Option = "accept" | "reject";

export function registerReview(server: Server, waiting: Waiting, chats: Chats): vscode.Disposable {
  const activeFile = () => vscode.window.activeTextEditor?.document.uri;

  const editing = new Editing(server, waiting);
  const answer = (option: Option, targets: Target[]) => answerTargets(server, waiting, option, targets);

  let moving: Promise<unknown> = Promise.resolve();

  /** A key that is pressed while the next file is still opening goes on from there. */
  function move(step: 1 | -1): Promise<unknown> {
    const go = () => goToChange(waiting, step);
    return (moving = moving.then(go, go));
  }

  /** A command for one change. Away from any, it only goes to one, so that nothing is answered unseen. */
  function onChange(verb: string, work: (change: Change) => Promise<void>) {
    return async (given?: Target | Box): Promise<unknown> => {
      if (given) {
        const change = waiting.find("target" in given ? given.target : given);
        if (!change) throw new Error("This change no longer waits.");
        return work(change);
      }
      const here = changesAtCursor(waiting);
      if (!here.length) return goToChange(waiting, 1);
      const change = here.length > 1 ? await pickOne(verb, here) : here[0];
      return change && work(change);
    };
  }

  async function takeBatons(change: Change): Promise<void> {
    const { mine, proposed } = await server.request("acp/_baton/hunk", {
      approvalId: change.approvalId,
      item: change.number,
    });
    await acceptVersion(server, change, { text: proposed, replaces: mine });
  }

  async function pickOne(verb: string, changes: Change[]): Promise<Change | undefined> {
    const items = changes.map((change) => ({
      label: plain(waiting.approvals.find(({ id }) => id === change.approvalId)?.sessionTitle ?? ""),
      description: plain(change.hunk?.new.join(" ") ?? ""),
      change,
    }));
    const picked = await vscode.window.showQuickPick(items, {
      placeHolder: `Whose change do you ${verb}?`,
    });
    return picked?.change;
  }

  async function answerFile(option: Option, given = activeFile()): Promise<void> {
    if (!given) return;
    const own = waiting
      .changesOf(approvalOf(given))
      .filter(({ uri }) => uri.toString() === fileOf(given).toString());
    await answer(option, own);
  }

  return vscode.Disposable.from(
    registerDecorations(waiting),
    registerBoxes(waiting),
    registerLenses(waiting),
    registerBadges(waiting),
    followMoves(waiting, chats),
    registerDiffs(server, waiting),
    registerIndicators(waiting),
    editing.register(),
    registerCommands({
      acceptHunk: onChange("accept", (change) => answer("accept", [change])),
      rejectHunk: onChange("reject", (change) => answer("reject", [change])),
      // The same answers, under the names that they have on an applied change and on a conflict.
      keepHunk: onChange("keep", (change) => answer("accept", [change])),
      revertHunk: onChange("revert", (change) => answer("reject", [change])),
      keepMine: onChange("reject", (change) => answer("reject", [change])),
      takeBatons: onChange("take", takeBatons),
      editHunk: onChange("edit", (change) => editing.open(change)),
      commentOnHunk: onChange("comment on", (change) => commentOn(server, change)),
      walkTurn: () => walk(server, waiting, chats),
      walkSession: () => walk(server, waiting, chats, "all"),
      acceptFile: (file?: vscode.Uri) => answerFile("accept", file),
      rejectFile: (file?: vscode.Uri) => answerFile("reject", file),
      acceptAll: () => answer("accept", waiting.changesOf(approvalOfTab())),
      rejectAll: () => answer("reject", waiting.changesOf(approvalOfTab())),
      nextHunk: () => move(1),
      previousHunk: () => move(-1),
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
