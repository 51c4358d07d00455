// Commands that bring something from the editor into the chat.
import * as vscode from "vscode";
import { registerCommands } from "../commands";
import { plain } from "../labels";
import { problemOf } from "../server/editor";
import type { Server } from "../server/server";
import type { Attachment } from "../common/messages";
import type { Chats } from "./chats";
import { attachmentAt, fileAttachment, openFiles, selectionAttachment } from "./context";
import { send } from "./prompts";
import type { ChatView } from "./view";

const MOST_LISTED_FILES = 20_000;

export function registerAttaching(server: Server, chats: Chats, view: ChatView): vscode.Disposable {
  /** A file goes to the session of its own folder. */
  async function showChatOf(uri: vscode.Uri): Promise<void> {
    const folder = vscode.workspace.getWorkspaceFolder(uri);
    await Promise.all([folder && chats.showFolder(folder), view.reveal()]);
  }

  async function attach(from: vscode.Uri, attachments: Attachment[]): Promise<void> {
    await showChatOf(from);
    view.post({ type: "attach", attachments });
  }

  async function addSelection(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!editor) return;
    const ranges = editor.selections.filter((range) => !range.isEmpty);
    await attach(
      editor.document.uri,
      ranges.map((range) => selectionAttachment(editor.document, range)),
    );
  }

  /** The explorer passes the file that was clicked, then all that are selected. */
  async function addFile(
    clicked = vscode.window.activeTextEditor?.document.uri,
    selected?: unknown,
  ): Promise<void> {
    if (!clicked) return pickFile();
    const uris = Array.isArray(selected) ? (selected as vscode.Uri[]) : [clicked];
    await attach(clicked, await Promise.all(uris.map((uri) => attachmentAt(uri))));
  }

  async function pickFile(): Promise<void> {
    const picked = await vscode.window.showQuickPick(fileItems(chats.folder), {
      placeHolder: "Add a file to the chat",
    });
    if (picked) view.post({ type: "attach", attachments: [fileAttachment(picked.uri)] });
    await view.reveal();
  }

  async function fixProblem(given?: vscode.Diagnostic[]): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!editor) return;
    const { document, selection } = editor;
    const onTheseLines = ({ range }: vscode.Diagnostic) =>
      range.start.line <= selection.end.line && selection.start.line <= range.end.line;
    const problems = given ?? vscode.languages.getDiagnostics(document.uri).filter(onTheseLines);
    if (!problems[0]) throw new Error("There is no problem on this line.");
    const { start, end } = problems[0].range;
    const lines = document.lineAt(start).range.union(document.lineAt(end).range);
    const prompt = {
      text: `Fix this problem: ${problems.map(({ message }) => message).join("\n")}`,
      attachments: [selectionAttachment(document, lines)],
    };
    const diagnostics = problems.map((problem) => ({ uri: document.uri.toString(), ...problemOf(problem) }));
    await showChatOf(document.uri);
    if ((await send(server, chats, view, prompt, { diagnostics })) !== "shown") view.giveBack(prompt);
  }

  return vscode.Disposable.from(
    registerCommands({ addSelection, addFile, pickFile, fixProblem }),
    vscode.languages.registerCodeActionsProvider(
      { scheme: "file" },
      { provideCodeActions: (_document, _range, context) => (server.obstacle ? [] : fixActions(context)) },
      { providedCodeActionKinds: [vscode.CodeActionKind.QuickFix] },
    ),
  );
}

function fixActions(context: vscode.CodeActionContext): vscode.CodeAction[] {
  const problems = context.diagnostics.filter((one) => one.severity !== vscode.DiagnosticSeverity.Hint);
  if (!problems.length) return [];
  const action = new vscode.CodeAction("Fix with Baton", vscode.CodeActionKind.QuickFix);
  action.command = { title: action.title, command: "baton.fixProblem", arguments: [problems] };
  return [action];
}

async function fileItems(folder: vscode.WorkspaceFolder | undefined) {
  const pattern = folder ? new vscode.RelativePattern(folder, "**") : "**";
  const files = [
    ...openFiles(),
    ...(await vscode.workspace.findFiles(pattern, undefined, MOST_LISTED_FILES)),
  ];
  const byName = new Map(files.map((uri) => [vscode.workspace.asRelativePath(uri), uri]));
  return [...byName].map(([name, uri]) => ({ label: plain(name), uri }));
}
