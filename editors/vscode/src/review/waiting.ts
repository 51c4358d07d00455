import * as vscode from "vscode";
import type { HunksParams, HunkView, ItemView, WaitingApproval } from "../protocol";
import type { Server } from "../server/server";
import { plural } from "../common/text";

/** A large review comes as one message a file, and is drawn once. */
const BATCH_MS = 5;

/** One item of an approval. */
export interface Target {
  approvalId: string;
  number: number;
}

/** A waiting change to a file. One with no hunk is to the whole file: it is made, deleted or moved. */
export interface Change extends Target {
  uri: vscode.Uri;
  item: ItemView;
  hunk?: HunkView;
  /** It is already made: accepting keeps it, and rejecting reverts it. */
  applied: boolean;
}

export function keyOf({ approvalId, number }: Target): string {
  return `${approvalId} ${number}`;
}

export function describeWhole({ item: { type, to }, applied }: Change): string {
  if (to) return `${applied ? "Moved" : "Move"} this file to ${vscode.workspace.asRelativePath(to)}`;
  if (applied)
    return `${type === "delete" ? "Deleted" : type === "create" ? "Created" : "Replaced"} this file`;
  return type === "delete" ? "Delete this file" : "Replace this file";
}

/** Only the user can say which text is to stand there. */
export function isUnsettled({ hunk, applied }: Change): boolean {
  return !applied && (hunk?.conflict ?? false);
}

/** All that waits for an answer in this window, as the server last told it. */
export class Waiting {
  approvals: WaitingApproval[] = [];
  /** Never a command. */
  changes: Change[] = [];
  private readonly files = new Map<string, HunksParams>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private timer: NodeJS.Timeout | undefined;

  constructor(server: Server) {
    server.on("baton/waiting", ({ approvals }) => {
      this.approvals = approvals;
      this.settleSoon();
    });
    server.on("baton/hunks", (file) => {
      const key = vscode.Uri.parse(file.uri).toString();
      if (file.hunks.length)
        this.files.set(key, { ...file, hunks: file.hunks.toSorted((a, b) => a.line - b.line) });
      else this.files.delete(key);
      this.settleSoon();
    });
    server.onDidChange(() => {
      if (!server.obstacle) return;
      this.approvals = [];
      this.files.clear();
      this.settleSoon();
    });
  }

  get count(): number {
    return this.approvals.flatMap(({ items }) => items).filter(({ status }) => status === "waiting").length;
  }

  get summary(): string {
    const changes = this.changes.length;
    const requests = this.count - changes;
    const parts = [changes && plural(changes, "change"), requests && plural(requests, "request")];
    return `${parts.filter(Boolean).join(" and ") || "Nothing"} waiting`;
  }

  hunks(uri: vscode.Uri): HunkView[] {
    return this.files.get(uri.toString())?.hunks ?? [];
  }

  /** After a keystroke the old marks move with the text, until the server has caught up. */
  isBehind({ uri, version }: vscode.TextDocument): boolean {
    return (this.files.get(uri.toString())?.version ?? version) !== version;
  }

  find(target: Target): Change | undefined {
    return this.changes.find(
      ({ approvalId, number }) => approvalId === target.approvalId && number === target.number,
    );
  }

  wholeFile(file: vscode.Uri): Change[] {
    return this.changes.filter(({ uri, hunk }) => !hunk && uri.toString() === file.toString());
  }

  /** Those of one approval, or of all. */
  changesOf(approvalId?: string): Change[] {
    return this.changes.filter((change) => !approvalId || change.approvalId === approvalId);
  }

  changedFiles(approvalId?: string): vscode.Uri[] {
    return [...new Map(this.changesOf(approvalId).map(({ uri }) => [uri.toString(), uri])).values()];
  }

  private settleSoon(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.changes = this.listChanges();
      this.changed.fire();
    }, BATCH_MS);
  }

  private listChanges(): Change[] {
    // A folder opened through a link has other paths in the editor than in the plan.
    const placed = new Map<string, { uri: vscode.Uri; hunk: HunkView }>();
    for (const [address, { hunks }] of this.files) {
      const uri = vscode.Uri.parse(address);
      for (const hunk of hunks) placed.set(keyOf(hunk), { uri, hunk });
    }
    return this.approvals.flatMap(({ id, items, isApplied }) =>
      items
        .filter(({ status, path }) => status === "waiting" && path)
        .map((item) => {
          const target = { approvalId: id, number: item.number, applied: isApplied };
          return { ...target, item, ...(placed.get(keyOf(target)) ?? { uri: vscode.Uri.file(item.path) }) };
        }),
    );
  }
}
