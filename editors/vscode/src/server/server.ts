import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { version } from "../../package.json";
import { describe } from "../errors";
import type { Notification, Params, Request, Result } from "../protocol";
import type { Obstacle } from "../common/messages";
import { serveEditor } from "./editor";
import { findExecutable } from "./executable";

const START_SECONDS = 60;
const MOST_CRASHES = 5;
const CRASH_WINDOW_MS = 180_000;

/** The window's one `baton lsp`: it starts it, restarts it, and carries typed messages. */
export class Server {
  /** Undefined while the server is ready. */
  obstacle: Obstacle | undefined = { kind: "starting" };
  readonly log = vscode.window.createOutputChannel("Baton", { log: true });
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly listeners = new Map<string, (params: never) => void>();
  private client: LanguageClient | undefined;
  private starting = Promise.resolve();
  private crashes: number[] = [];

  /** Each notification has one listener, which is given before the server starts. */
  on<M extends Notification>(method: M, listener: (params: Params<M>) => void): void {
    this.listeners.set(method, listener);
  }

  async request<M extends Request>(method: M, params: Params<M>): Promise<Result<M>> {
    await this.starting;
    if (!this.client)
      throw new Error(this.obstacle?.detail ?? "Baton is not running; its chat view says why.");
    return this.client.sendRequest(method, params);
  }

  async notify<M extends Notification>(method: M, params: Params<M>): Promise<void> {
    await this.client?.sendNotification(method, params);
  }

  async cancel(sessionId: string): Promise<void> {
    await this.client?.sendNotification("acp/session/cancel", { sessionId });
  }

  /** Starts the server, or starts it anew. A failure becomes the obstacle. */
  start(kind: "starting" | "restarting" = "starting"): Promise<void> {
    this.starting = this.starting.then(async () => {
      this.set({ kind });
      await this.stop();
      this.set(await this.launch());
    });
    return this.starting;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error: unknown) => this.log.warn(describe(error)));
  }

  private async launch(): Promise<Obstacle | undefined> {
    if (!vscode.workspace.isTrusted) return { kind: "untrusted" };
    if (!vscode.workspace.workspaceFolders?.length) return { kind: "no-folder" };
    let command: string;
    try {
      command = await findExecutable();
    } catch (error) {
      return { kind: "missing", detail: describe(error) };
    }
    const { createClient } = await import("./client.js");
    const client = createClient(command, this.log, () => {
      if (this.client === client) this.crashed();
    });
    for (const [method, listener] of this.listeners) client.onNotification(method, listener as () => void);
    serveEditor(client);
    try {
      await inTime(client.start());
      await client.sendRequest("acp/initialize", {
        protocolVersion: 1,
        clientInfo: { name: "vscode", version },
        _meta: { baton: { panel: true } },
      });
    } catch (error) {
      if (client.isRunning()) void client.dispose();
      return { kind: "failed", detail: `${command} lsp did not start: ${describe(error)}` };
    }
    this.client = client;
    return undefined;
  }

  private crashed(): void {
    this.client = undefined;
    const now = Date.now();
    this.crashes = [...this.crashes.filter((time) => now - time < CRASH_WINDOW_MS), now];
    if (this.crashes.length < MOST_CRASHES) {
      void this.start("restarting");
    } else {
      this.crashes = [];
      this.set({ kind: "failed", detail: `The server stopped ${MOST_CRASHES} times in a few minutes.` });
    }
  }

  private set(obstacle: Obstacle | undefined): void {
    this.obstacle = obstacle;
    this.changed.fire();
  }
}

/** A program that never answers must not hold up the next attempt for ever. */
function inTime(start: Promise<void>): Promise<void> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => reject(new Error(`no answer in ${START_SECONDS} s`)),
      START_SECONDS * 1000,
    );
    void start.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
