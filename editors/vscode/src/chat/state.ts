import * as path from "node:path";
import * as vscode from "vscode";
import { keyOf, type Waiting } from "../review/waiting";
import type { WaitingApproval } from "../protocol";
import type { Card, ChatState } from "../common/messages";
import type { Chats } from "./chats";
import { choicesOf } from "./choices";

/** All that the webview draws, apart from the transcript. */
export function chatState({ folder, shown, obstacle }: Chats, waiting: Waiting): ChatState {
  const status = shown?.status;
  const oneOfMany = vscode.workspace.workspaceFolders?.length !== 1;
  const hunks = new Map(waiting.changes.map((change) => [keyOf(change), change.hunk]));
  const cardOf = (approval: Omit<WaitingApproval, "sessionTitle">, sessionTitle?: string): Card => ({
    ...approval,
    sessionTitle,
    folderName: oneOfMany ? path.basename(approval.root) : undefined,
    items: approval.items.map((item) => {
      const hunk = hunks.get(keyOf({ approvalId: approval.id, number: item.number }));
      return { ...item, line: hunk ? hunk.line + 1 : item.line, conflict: hunk?.conflict ?? false };
    }),
  });
  const own =
    status?.approvals.map((one) => cardOf({ ...one, root: status.root, sessionId: status.sessionId })) ?? [];
  const others = waiting.approvals
    .filter(({ id, sessionId }) => sessionId !== shown?.id && !own.some((card) => card.id === id))
    .map((approval) => cardOf(approval, approval.sessionTitle || "another session"));
  return {
    obstacle,
    folder: folder && {
      uri: folder.uri.toString(),
      name: folder.name,
      oneOfMany,
    },
    status,
    busy: shown?.busy ?? false,
    choices: choicesOf(shown?.options ?? []),
    commands: shown?.commands ?? [],
    cards: [...own, ...others],
  };
}
