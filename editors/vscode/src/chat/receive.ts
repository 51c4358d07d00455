// What the webview asks for.
import * as vscode from "vscode";
import { sendAnswers } from "../review/answering";
import { showAllDiffs, showDiff } from "../review/diffs";
import type { Waiting } from "../review/waiting";
import { walk } from "../review/walking";
import type { Server } from "../server/server";
import { openSession } from "../sessions/opening";
import type { Action, FromWebview } from "../common/messages";
import type { Chats } from "./chats";
import { choose } from "./choices";
import { openAttachment, openFile, openLink } from "./links";
import type { Outbox } from "./outbox";
import { revisit } from "./revisiting";
import { saveSetup } from "./setup";
import type { ChatView } from "./view";

const ACTIONS: Record<Action, [command: string, ...args: string[]]> = {
  stop: ["baton.stop"],
  setUp: ["baton.setUp"],
  restart: ["baton.restart"],
  showLog: ["baton.showLog"],
  chooseFolder: ["baton.chooseFolder"],
  pickFile: ["baton.pickFile"],
  chooseModel: ["baton.chooseModel"],
  setUpInTerminal: ["baton.setUpInTerminal"],
  searchSessions: ["baton.searchSessions"],
  trust: ["workbench.trust.manage"],
  openFolder: ["vscode.openFolder"],
  settings: ["workbench.action.openSettings", "baton.path"],
};

export async function receive(
  server: Server,
  chats: Chats,
  view: ChatView,
  waiting: Waiting,
  outbox: Outbox,
  message: FromWebview,
): Promise<void> {
  const conversation = chats.shown;

  /** Sent before the answer that it goes with, so that the turn finds it waiting. */
  async function tell(sessionId: string, text: string): Promise<void> {
    if (sessionId !== conversation?.id) await openSession(chats, sessionId);
    await server.request("acp/session/prompt", {
      sessionId,
      prompt: [{ type: "text", text }],
      _meta: { baton: { steer: true, wait: true, literal: true } },
    });
  }

  switch (message.type) {
    case "send":
      await outbox.send(message.sent);
      break;
    case "recover":
      outbox.recover(message.sent);
      break;
    case "answer": {
      const { answer, remark } = message;
      await Promise.all([
        remark && tell(remark.sessionId, remark.text),
        sendAnswers(server, waiting, [answer]),
      ]);
      break;
    }
    case "hunk": {
      const { action, approvalId, number } = message;
      await vscode.commands.executeCommand(`baton.${action}`, { approvalId, number });
      break;
    }
    case "walk":
      await walk(server, waiting, chats, message.turn);
      break;
    case "revisit":
      await revisit(server, chats, view, message.how, message.promptId);
      break;
    case "setUp":
      view.post({ type: "setUpEnded", failure: await saveSetup(chats, view, message.setup) });
      break;
    case "openAttachment":
      await openAttachment(message.uri);
      break;
    case "unqueue":
      if (conversation)
        await server.request("acp/_baton/unqueue", {
          sessionId: conversation.id,
          promptId: message.promptId,
        });
      break;
    case "choose":
      await choose(server, chats, message.id);
      view.post({ type: "focus" });
      break;
    case "findFiles":
      if (conversation) {
        const { paths } = await server.request("acp/_baton/files", {
          cwd: conversation.root,
          query: message.query,
          sessionId: conversation.id,
        });
        view.post({ type: "files", query: message.query, paths });
      }
      break;
    case "openFile":
      await openFile(message.path, message.line);
      break;
    case "openLink":
      await openLink(message.href, conversation?.root ?? "");
      break;
    case "openSession":
      await openSession(chats, message.sessionId);
      break;
    case "diff":
      if (message.path) await showDiff(vscode.Uri.file(message.path), message.approvalId);
      else await showAllDiffs(waiting, message.approvalId);
      break;
    case "copy":
      await vscode.env.clipboard.writeText(message.text);
      break;
    case "act":
      await vscode.commands.executeCommand(...ACTIONS[message.action]);
      break;
  }
}
