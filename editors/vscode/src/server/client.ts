// The language client. It is bundled apart and loaded after activation.
import { homedir } from "node:os";
import * as vscode from "vscode";
import { CloseAction, ErrorAction, LanguageClient, RevealOutputChannelOn } from "vscode-languageclient/node";

export function createClient(
  command: string,
  log: vscode.LogOutputChannel,
  onExit: () => void,
): LanguageClient {
  return new LanguageClient(
    "baton",
    "Baton",
    { command, args: ["lsp"], options: { cwd: homedir() } },
    {
      documentSelector: [{ scheme: "file" }],
      initializationOptions: { baton: { panel: true, codeLens: false, inlayHints: false } },
      // The extension draws hunks itself. As diagnostics they would look like faults in the code, so only
      // the errors and warnings of a review pass.
      middleware: {
        handleDiagnostics: (uri, all, next) =>
          next(
            uri,
            all.filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning),
          ),
      },
      outputChannel: log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        closed: () => {
          onExit();
          return { action: CloseAction.DoNotRestart, message: "The server has stopped.", handled: true };
        },
      },
    },
  );
}
