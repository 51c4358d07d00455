// Choosing a model. `baton setup` checks the choice and saves it, from the panel's form or in a terminal.
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { stripVTControlCharacters } from "node:util";
import * as vscode from "vscode";
import { report } from "../errors";
import { findExecutable } from "../server/executable";
import { runInTerminal } from "../server/terminal";
import type { ModelSetup } from "../common/messages";
import type { Chats } from "./chats";
import type { ChatView } from "./view";

/** What went wrong, or nothing. The key goes by standard input, where no other process can list it. */
export async function saveSetup(
  chats: Chats,
  view: ChatView,
  { provider, address, model, key, download }: ModelSetup,
): Promise<string> {
  const flags = [
    `--provider=${provider}`,
    address && `--base-url=${address}`,
    model && `--model=${model}`,
    key && "--key-stdin",
    download ? "--yes" : "",
  ];
  const command = await findExecutable();
  // The hub's library draws no progress bar on a pipe unless this is set.
  const options = { cwd: homedir(), env: { ...process.env, TQDM_POSITION: "-1" }, maxBuffer: Infinity };
  const failure = await new Promise<string>((resolve) => {
    const child = execFile(command, ["setup", ...flags.filter(Boolean)], options, (error, _, stderr) => {
      cancelling.dispose();
      resolve(error ? withoutProgress(stderr) || error.message : "");
    });
    const cancelling = view.onDidReceive(({ type }) => type === "cancelSetUp" && child.kill());
    const show = (output: string) => {
      const text = stripVTControlCharacters(output)
        .trim()
        .split(/[\r\n]/)
        .at(-1);
      if (text) view.post({ type: "setUpProgress", text });
    };
    for (const stream of [child.stdout, child.stderr]) stream?.on("data", show);
    child.stdin?.on("error", () => undefined).end(key); // it may have failed before reading
  });
  if (!failure) await chats.useNewModel().catch(report);
  return failure;
}

/** A progress bar draws itself again after each carriage return. */
function withoutProgress(output: string): string {
  return stripVTControlCharacters(output)
    .replace(/\r(?!\n).*/g, "")
    .trim();
}

export async function setUpInTerminal(chats: Chats): Promise<void> {
  const terminal = await runInTerminal("Baton setup", ["setup"]);
  const listener = vscode.window.onDidCloseTerminal((closed) => {
    if (closed !== terminal) return;
    listener.dispose();
    chats.useNewModel().catch(report);
  });
}
