// What the server asks of the editor beyond LSP.
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import type { DiagnosticsResult, DocumentParams, Problem, SaveResult } from "../protocol";

export function serveEditor(client: LanguageClient): void {
  client.onRequest("baton/save", async ({ uri }: DocumentParams): Promise<SaveResult> => {
    return { saved: await save(vscode.Uri.parse(uri)) };
  });
  client.onRequest("baton/diagnostics", ({ uri }: DocumentParams): DiagnosticsResult => {
    const file = vscode.Uri.parse(uri);
    const diagnostics = vscode.languages.getDiagnostics(file).map(problemOf);
    return { diagnostics, watched: isServed(documentAt(file)?.languageId) };
  });
}

export function problemOf({ range, severity, message, source }: vscode.Diagnostic): Problem {
  return { line: range.start.line, severity: severity + 1, message, source: source ?? "" };
}

function documentAt(uri: vscode.Uri): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((open) => open.uri.toString() === uri.toString());
}

interface Manifest {
  main?: string;
  activationEvents?: string[];
  contributes?: { languages?: { id: string }[] };
}

/** No API says whether a language has a server. A running extension for that language is the nearest sign. */
function isServed(language = "plaintext"): boolean {
  if (language === "plaintext" || language === "markdown") return false;
  return vscode.extensions.all.some(({ isActive, packageJSON }) => {
    const { main, activationEvents = [], contributes } = packageJSON as Manifest;
    const named =
      activationEvents.includes(`onLanguage:${language}`) ||
      contributes?.languages?.some(({ id }) => id === language);
    return isActive && main && named;
  });
}

async function save(uri: vscode.Uri): Promise<boolean> {
  const document = documentAt(uri);
  if (!document) return false;
  if (!document.isDirty) return true;
  // A formatter would change lines that nobody accepted. Only the active editor can be saved without one.
  if (vscode.window.activeTextEditor?.document === document) {
    await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
    if (isSaved(document)) return true;
  }
  return (await document.save()) || isSaved(document);
}

function isSaved(document: vscode.TextDocument): boolean {
  return !document.isDirty;
}
