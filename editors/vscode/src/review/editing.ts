// A proposal as editable text: saving it accepts that version. A conflict has the user's own lines beside it.
import * as path from "node:path";
import * as vscode from "vscode";
import { registerCommands } from "../commands";
import { report } from "../errors";
import type { HunkResult } from "../protocol";
import type { Server } from "../server/server";
import { acceptVersion, answerTargets } from "./answering";
import { Scratch } from "./scratch";
import type { Change, Waiting } from "./waiting";

const SCHEME = "baton-hunk";

interface Edit {
  change: Change;
  hunk: HunkResult;
  uri: vscode.Uri;
  /** The editor of the file itself, if it was in view. */
  source?: vscode.TextEditor;
}

/** Of an applied change it is the way back that is proposed, so the present lines are the ones to edit. */
function sidesOf({ change, hunk }: Edit): { offered: string; other: string } {
  return change.applied
    ? { offered: hunk.mine, other: hunk.proposed }
    : { offered: hunk.proposed, other: hunk.mine };
}

function documentOf({ uri }: Edit): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((open) => open.uri.toString() === uri.toString());
}

function textOf(edit: Edit): string {
  const { offered } = sidesOf(edit);
  const typed = documentOf(edit)?.getText().replaceAll("\r\n", "\n") ?? offered;
  return typed && !typed.endsWith("\n") && (!offered || offered.endsWith("\n")) ? `${typed}\n` : typed;
}

function tabsOf({ uri }: Edit): vscode.Tab[] {
  return vscode.window.tabGroups.all
    .flatMap(({ tabs }) => tabs)
    .filter((tab) => uriOf(tab)?.toString() === uri.toString());
}

function uriOf({ input }: vscode.Tab): vscode.Uri | undefined {
  if (input instanceof vscode.TabInputTextDiff) return input.modified;
  return input instanceof vscode.TabInputText ? input.uri : undefined;
}

export class Editing {
  private readonly files = new Scratch();
  private readonly edits = new Map<string, Edit>();

  constructor(
    private readonly server: Server,
    private readonly waiting: Waiting,
  ) {}

  register(): vscode.Disposable {
    const savedByHand = new WeakSet<vscode.TextDocument>();
    const inView = (work: (edit: Edit) => Promise<void>) => async () => {
      const edit = this.edits.get(vscode.window.activeTextEditor?.document.uri.query ?? "");
      if (!edit) throw new Error("This proposal is no longer open. Choose Edit on its hunk again.");
      await work(edit);
    };
    return vscode.Disposable.from(
      vscode.workspace.registerFileSystemProvider(SCHEME, this.files, { isCaseSensitive: true }),
      // Auto Save must not accept what is half typed.
      vscode.workspace.onWillSaveTextDocument(({ document, reason }) => {
        if (reason === vscode.TextDocumentSaveReason.Manual) savedByHand.add(document);
      }),
      vscode.workspace.onDidSaveTextDocument((document) => {
        const edit = document.uri.scheme === SCHEME && this.edits.get(document.uri.query);
        if (savedByHand.delete(document) && edit) this.accept(edit).catch(report);
      }),
      this.waiting.onDidChange(() => this.closeAnswered()),
      registerCommands({
        acceptVersion: inView((edit) => this.accept(edit)),
        rejectVersion: inView(async (edit) => {
          await this.close(edit);
          await answerTargets(this.server, this.waiting, "reject", [edit.change]);
        }),
      }),
    );
  }

  /** `typed` is what the user had made of it before. */
  async open(change: Change, typed?: string): Promise<void> {
    const hunk = await this.server.request("acp/_baton/hunk", {
      approvalId: change.approvalId,
      item: change.number,
    });
    const name = path.basename(hunk.path);
    const query = crypto.randomUUID();
    const uri = vscode.Uri.from({ scheme: SCHEME, path: `/Save to accept/${name}`, query });
    const source = vscode.window.visibleTextEditors.find(
      ({ document }) => document.uri.toString() === change.uri.toString(),
    );
    const edit = { change, hunk, uri, source };
    const { offered, other } = sidesOf(edit);
    this.edits.set(query, edit);
    this.files.put(uri, typed ?? offered);
    if (!hunk.conflict) {
      const viewColumn = source && vscode.ViewColumn.Beside;
      await vscode.window.showTextDocument(uri, { viewColumn, preview: false });
      return;
    }
    const left = uri.with({ path: `/Compared with/${name}` });
    this.files.put(left, other, vscode.FilePermission.Readonly);
    const title = `${name}: ${change.applied ? "before Baton ↔ now" : "mine ↔ Baton's"}`;
    await vscode.commands.executeCommand("vscode.diff", left, uri, title, { preview: false });
  }

  private async accept(edit: Edit): Promise<void> {
    const { change, hunk, source, uri } = edit;
    const text = textOf(edit);
    if (!this.edits.delete(uri.query)) return;
    // Only the active editor can be saved without formatting.
    if (source) await vscode.window.showTextDocument(source.document, source.viewColumn);
    try {
      await acceptVersion(this.server, change, { text, replaces: hunk.mine });
    } catch (error) {
      // The user's text stays in view: beside the file's new lines, or else where it was typed.
      report(error);
      try {
        await this.open(change, text);
      } catch {
        this.edits.set(uri.query, edit);
        return;
      }
    }
    await this.close(edit);
  }

  private async close(edit: Edit): Promise<void> {
    this.edits.delete(edit.uri.query);
    const document = documentOf(edit);
    if (document?.isDirty) await document.save(); // or closing would ask
    await vscode.window.tabGroups.close(tabsOf(edit), true);
  }

  /** One that the user has typed in stays, so that no text is lost. */
  private closeAnswered(): void {
    if (this.server.obstacle) return;
    for (const edit of this.edits.values()) {
      if (!this.waiting.find(edit.change) && textOf(edit) === sidesOf(edit).offered)
        this.close(edit).catch(report);
    }
  }
}
