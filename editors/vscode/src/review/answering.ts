// Sending answers, and saying which of the accepted changes did not land.
import * as vscode from "vscode";
import { describe } from "../errors";
import { plain } from "../labels";
import type { AnswerParams } from "../protocol";
import type { Server } from "../server/server";
import { plural } from "../common/text";
import type { Target } from "./waiting";

/** One that fails holds up none of the others. */
export async function sendAnswers(server: Server, answers: AnswerParams[]): Promise<void> {
  const missed: string[] = [];
  const failures: string[] = [];
  for (const answer of answers) {
    try {
      const { items } = await server.request("acp/_baton/answer", answer);
      for (const { status, detail } of items)
        if (status === "conflict" || status === "failed") missed.push(detail || status);
    } catch (error) {
      failures.push(describe(error));
    }
  }
  if (missed.length)
    failures.unshift(`${plural(missed.length, "change")} not applied: ${[...new Set(missed)].join("; ")}`);
  if (failures.length) void vscode.window.showWarningMessage(plain(failures.join(" ")));
}

export function answerTargets(server: Server, option: string, targets: Target[]): Promise<void> {
  const answers = [...new Set(targets.map(({ approvalId }) => approvalId))].map((approvalId) => ({
    approvalId,
    option,
    items: targets.filter((target) => target.approvalId === approvalId).map(({ number }) => number),
  }));
  return sendAnswers(server, answers);
}
