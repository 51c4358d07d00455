// A comment on one hunk, which the model redoes while the rest keep waiting.
import * as vscode from "vscode";
import { plain } from "../labels";
import type { Server } from "../server/server";
import type { Change } from "./waiting";

export async function commentOn(server: Server, change: Change): Promise<void> {
  const { approvalId, number, uri, hunk } = change;
  const place = plain(`${vscode.workspace.asRelativePath(uri)}${hunk ? `:${hunk.line + 1}` : ""}`);
  const text = await vscode.window.showInputBox({
    title: `Comment on ${place}`,
    placeHolder: "What should be different?",
    prompt: "Baton redoes this hunk, and the rest keep waiting.",
    ignoreFocusOut: true,
  });
  if (!text?.trim()) return;
  const result = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: `Baton is redoing ${place}` },
    () => server.request("acp/_baton/comment", { approvalId, item: number, text }),
  );
  void vscode.window.showInformationMessage(plain(result.text));
}
