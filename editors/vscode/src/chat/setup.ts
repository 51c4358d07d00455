// Choosing a model. `baton setup` checks the choice and saves it, from the panel's form or in a terminal.
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import * as vscode from "vscode";
import { report } from "../errors";
import { findExecutable } from "../server/executable";
import { runInTerminal } from "../server/terminal";
import type { ModelSetup } from "../common/messages";
import type { Chats } from "./chats";

/** What went wrong, or nothing. The key goes by standard input, where no other process can list it. */
export async function saveSetup(
  chats: Chats,
  { provider, address, model, key }: ModelSetup,
): Promise<string> {
  const flags = [
    `--provider=${provider}`,
    address && `--base-url=${address}`,
    model && `--model=${model}`,
    key && "--key-stdin",
  ];
  const command = await findExecutable();
  const failure = await new Promise<string>((resolve) => {
    const child = execFile(
      command,
      ["setup", ...flags.filter(Boolean)],
      { cwd: homedir() },
      (error, _, stderr) => resolve(error ? stderr.trim() || error.message : ""),
    );
    child.stdin?.on("error", () => undefined).end(key); // it may have failed before reading
  });
  if (!failure) await chats.useNewModel().catch(report);
  return failure;
}

export async function setUpInTerminal(chats: Chats): Promise<void> {
  const terminal = await runInTerminal("Baton setup", ["setup"]);
  const listener = vscode.window.onDidCloseTerminal((closed) => {
    if (closed !== terminal) return;
    listener.dispose();
    chats.useNewModel().catch(report);
  });
}
