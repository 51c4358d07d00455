// Sending answers, and saying which of the accepted changes did not land.
import * as vscode from "vscode";
import { describe } from "../errors";
import { plain } from "../labels";
import type { AnswerParams, OwnVersion } from "../protocol";
import type { Server } from "../server/server";
import { plural } from "../common/text";
import { isUnsettled, type Change, type Target, type Waiting } from "./waiting";

/** One that fails holds up none of the others. Accepting leaves conflicts waiting, to be settled. */
export async function sendAnswers(server: Server, waiting: Waiting, answers: AnswerParams[]): Promise<void> {
  const missed: string[] = [];
  const failures: string[] = [];
  const unsettled: Change[] = [];
  let answered = false;
  for (const given of answers) {
    const { answer, conflicts } = withoutConflicts(waiting, given);
    unsettled.push(...conflicts);
    if (answer.items?.length === 0) continue;
    answered = true;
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
  if (unsettled.length) void offerToSettle(unsettled, answered);
}

function withoutConflicts(
  waiting: Waiting,
  answer: AnswerParams,
): { answer: AnswerParams; conflicts: Change[] } {
  if (answer.option !== "accept") return { answer, conflicts: [] };
  const chosen = waiting
    .changesOf(answer.approvalId)
    .filter(({ number }) => answer.items?.includes(number) ?? true);
  const conflicts = chosen.filter(isUnsettled);
  const items = chosen.filter((change) => !isUnsettled(change)).map(({ number }) => number);
  return { answer: conflicts.length ? { ...answer, items } : answer, conflicts };
}

async function offerToSettle(conflicts: Change[], asks: boolean): Promise<void> {
  const message = `${plural(conflicts.length, "conflict")} left to settle: you changed the same lines.`;
  if (!asks || (await vscode.window.showWarningMessage(message, "Settle")))
    await vscode.commands.executeCommand("baton.editHunk", conflicts[0]);
}

/** Throws unless the version has landed. */
export async function acceptVersion(
  server: Server,
  { approvalId, number }: Target,
  version: OwnVersion,
): Promise<void> {
  const { items } = await server.request("acp/_baton/answer", {
    approvalId,
    option: "accept",
    items: [number],
    version,
  });
  const missed = items.find((item) => item.number === number && ["conflict", "failed"].includes(item.status));
  if (missed) throw new Error(`Not applied: ${missed.detail || missed.status}`);
}

export function answerTargets(
  server: Server,
  waiting: Waiting,
  option: string,
  targets: Target[],
): Promise<void> {
  const answers = [...new Set(targets.map(({ approvalId }) => approvalId))].map((approvalId) => ({
    approvalId,
    option,
    items: targets.filter((target) => target.approvalId === approvalId).map(({ number }) => number),
  }));
  return sendAnswers(server, waiting, answers);
}
