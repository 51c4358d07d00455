// The pickers for mode, model, role and workspace folder.
import type { SessionConfigOption, SessionConfigSelectOption } from "@agentclientprotocol/sdk";
import * as vscode from "vscode";
import { plain } from "../labels";
import type { Server } from "../server/server";
import type { Choice } from "../common/messages";
import type { Chats } from "./chats";

function valuesOf(option: SessionConfigOption): SessionConfigSelectOption[] {
  if (option.type !== "select") return [];
  return option.options.flatMap((entry) => ("group" in entry ? entry.options : entry));
}

export function choicesOf(options: SessionConfigOption[]): Choice[] {
  return options
    .filter((option) => option.category ?? valuesOf(option).length > 1)
    .map((option) => ({
      id: option.id,
      name: option.name,
      current: valuesOf(option).find(({ value }) => value === option.currentValue)?.name ?? "",
    }));
}

export async function choose(server: Server, chats: Chats, configId: string): Promise<void> {
  const conversation = await chats.ensure();
  // Models may have been set up since the session was opened.
  if (conversation) await server.request("acp/_baton/refresh_options", { sessionId: conversation.id });
  const option = conversation?.options.find(({ id }) => id === configId);
  if (!conversation || !option) return;
  const items = valuesOf(option).map(({ value, name, description }) => ({
    label: plain(name),
    description: description ?? undefined,
    iconPath: new vscode.ThemeIcon(value === option.currentValue ? "check" : "blank"),
    value,
  }));
  const picked = await vscode.window.showQuickPick(items, {
    placeHolder: `Choose the ${option.name.toLowerCase()}`,
  });
  if (picked) await conversation.setOption(server, configId, picked.value);
}

export async function chooseFolder(chats: Chats): Promise<void> {
  const folder = await vscode.window.showWorkspaceFolderPick({
    placeHolder: "Show the session of which folder?",
  });
  if (folder) await chats.showFolder(folder);
}
