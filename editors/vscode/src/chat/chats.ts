import type { SessionUpdate } from "@agentclientprotocol/sdk";
import * as vscode from "vscode";
import { describe, detailsOf } from "../errors";
import type { Server } from "../server/server";
import type { Obstacle } from "../common/messages";
import { Conversation } from "./conversation";

type Folder = vscode.WorkspaceFolder;

/** Which session each workspace folder shows, and which folder is in view. */
export class Chats {
  private readonly changed = new vscode.EventEmitter<
    { of: Conversation; update: SessionUpdate } | undefined
  >();
  readonly onDidChange = this.changed.event;
  private readonly opened = new Map<string, Conversation>();
  private readonly byFolder = new Map<string, Conversation>();
  private failure: Obstacle | undefined;
  /** No session is opened until the chat is first used. */
  private wanted = false;
  /** Sessions are opened one at a time, so that the last one asked for is the one shown. */
  private opening: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly server: Server,
    private readonly memory: Pick<vscode.ExtensionContext, "globalState" | "workspaceState">,
  ) {
    server.on("acp/session/update", ({ sessionId, update }) => this.opened.get(sessionId)?.take(update));
    server.on("acp/_baton/status", (status) => this.opened.get(status.sessionId)?.setStatus(status));
    server.onDidChange(() => {
      if (!server.obstacle && this.wanted) {
        // One with no status is still being opened, by this server.
        const lost = [...this.opened.values()].filter(({ status }) => status);
        void this.inTurn(() => this.reload(lost)).then(() => this.ensure());
      }
      this.changed.fire(undefined);
    });
  }

  get folder(): Folder | undefined {
    const folders = vscode.workspace.workspaceFolders ?? [];
    const chosen = this.memory.workspaceState.get("folder");
    return folders.find(({ uri }) => uri.fsPath === chosen) ?? folders[0];
  }

  get shown(): Conversation | undefined {
    return this.folder && this.byFolder.get(this.folder.uri.fsPath);
  }

  get busy(): Conversation[] {
    return [...this.opened.values()].filter(({ busy }) => busy);
  }

  get obstacle(): Obstacle | undefined {
    return this.server.obstacle ?? (this.shown ? undefined : (this.failure ?? { kind: "starting" }));
  }

  /** The session in view, which is opened now if need be. A failure becomes the obstacle. */
  ensure(): Promise<Conversation | undefined> {
    this.wanted = true;
    return this.inTurn(async () => {
      const folder = this.folder;
      if (!folder || this.shown) return this.shown;
      try {
        this.show(folder, (await this.reopen(folder)) ?? (await this.create(folder)));
      } catch (error) {
        this.failure = {
          kind: detailsOf(error).kind === "auth" ? "no-model" : "failed",
          detail: describe(error),
        };
        this.changed.fire(undefined);
      }
      return this.shown;
    });
  }

  /** A model was set up. A session that has not begun gives way to one that has it. */
  async useNewModel(): Promise<void> {
    if (!this.shown) await this.ensure();
    else if (!this.shown.hasBegun) await this.startNew();
  }

  /** The workspace folders have changed. */
  refresh(): void {
    this.changed.fire(undefined);
    if (this.wanted) void this.ensure();
  }

  async showFolder(folder: Folder): Promise<void> {
    this.choose(folder);
    await this.ensure();
  }

  startNew(folder = this.folder): Promise<void> {
    return this.inTurn(async () => {
      if (folder) this.show(folder, await this.create(folder));
    });
  }

  open(sessionId: string, folder = this.folder, repin = false): Promise<void> {
    return this.inTurn(async () => {
      if (folder) this.show(folder, await this.load(sessionId, folder, repin));
    });
  }

  /** Lets go of a session that was deleted. */
  async forget(sessionId: string): Promise<void> {
    this.drop(sessionId);
    await this.ensure();
  }

  /** The session that a folder opens next, in this window or another. */
  remember(path: string, sessionId: string): Thenable<void> {
    return this.memory.globalState.update(`session:${path}`, sessionId);
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.opening.then(work);
    this.opening = result.catch(() => undefined);
    return result;
  }

  private choose(folder: Folder): void {
    void this.memory.workspaceState.update("folder", folder.uri.fsPath);
    this.failure = undefined;
    this.changed.fire(undefined);
  }

  private show(folder: Folder, conversation: Conversation): void {
    const previous = this.byFolder.get(folder.uri.fsPath);
    this.wanted = true;
    this.byFolder.set(folder.uri.fsPath, conversation);
    void this.remember(folder.uri.fsPath, conversation.id);
    this.choose(folder);
    if (previous) this.release(previous);
  }

  private async reopen(folder: Folder): Promise<Conversation | undefined> {
    const cwd = folder.uri.fsPath;
    const id = this.memory.globalState.get<string>(`session:${cwd}`) ?? (await this.latest(cwd));
    try {
      return id === undefined ? undefined : await this.load(id, folder, false);
    } catch (error) {
      // It was deleted, never had a prompt, or has moved to another workspace.
      if (detailsOf(error).kind === "not_found" || detailsOf(error).root) return undefined;
      throw error;
    }
  }

  private async latest(cwd: string): Promise<string | undefined> {
    const { sessions } = await this.server.request("acp/_baton/sessions", { cwd });
    const free = sessions.filter(({ sessionId }) => !this.opened.has(sessionId));
    return free.sort((a, b) => b.updatedAt - a.updatedAt)[0]?.sessionId;
  }

  private async create(folder: Folder): Promise<Conversation> {
    const reply = await this.server.request("acp/session/new", { cwd: folder.uri.fsPath, mcpServers: [] });
    const conversation = this.follow(reply.sessionId, folder);
    conversation.options = conversation.defaults = reply.configOptions ?? [];
    return conversation;
  }

  private async load(id: string, folder: Folder, repin: boolean): Promise<Conversation> {
    const known = this.opened.get(id);
    if (known?.cwd === folder.uri.fsPath && !repin) return known;
    const conversation = this.follow(id, folder);
    try {
      await conversation.load(this.server, repin);
    } catch (error) {
      if (known) this.opened.set(id, known);
      else this.opened.delete(id);
      throw error;
    }
    if (known && this.byFolder.get(known.cwd) === known) this.byFolder.delete(known.cwd);
    return conversation;
  }

  private follow(id: string, folder: Folder): Conversation {
    const conversation = new Conversation(id, folder.uri.fsPath, (of, update) => {
      this.changed.fire(update && { of, update });
      if (!update) this.release(of);
    });
    this.opened.set(id, conversation);
    return conversation;
  }

  /** Closing a session cancels its turn, so one that is out of view stays open until it is idle. */
  private release(conversation: Conversation): void {
    const unused = () =>
      !conversation.busy &&
      this.opened.get(conversation.id) === conversation &&
      this.byFolder.get(conversation.cwd) !== conversation;
    if (!unused()) return;
    this.inTurn(async () => {
      if (!unused()) return;
      this.opened.delete(conversation.id);
      await this.server.request("acp/session/close", { sessionId: conversation.id });
    }).catch((error: unknown) => this.server.log.warn(describe(error)));
  }

  private drop(sessionId: string): void {
    const conversation = this.opened.get(sessionId);
    this.opened.delete(sessionId);
    if (conversation && this.byFolder.get(conversation.cwd) === conversation)
      this.byFolder.delete(conversation.cwd);
  }

  /** A new server knows nothing of what was open. */
  private async reload(conversations: Conversation[]): Promise<void> {
    this.failure = undefined;
    for (const conversation of conversations) {
      try {
        await conversation.load(this.server);
        conversation.notice("info", "Baton restarted.");
      } catch (error) {
        // Without a reply the server has crashed again, and the next one will be asked.
        if (detailsOf(error).kind)
          await this.replace(conversation).catch((failure: unknown) =>
            this.server.log.warn(describe(failure)),
          );
      }
    }
  }

  /** A session with no prompt was never stored, so a new one is given what the user chose for it. */
  private async replace(lost: Conversation): Promise<void> {
    const folder = vscode.workspace.workspaceFolders?.find(
      ({ uri }) => this.byFolder.get(uri.fsPath) === lost,
    );
    this.drop(lost.id);
    if (!folder || folder !== this.folder) return;
    const made = await this.create(folder);
    made.toBePinned = lost.toBePinned;
    this.show(folder, made);
    // Backwards, since a role brings a model and a mode of its own.
    for (const { id, currentValue } of lost.options.toReversed()) {
      if (made.options.some((option) => option.id === id && option.currentValue !== currentValue))
        await made.setOption(this.server, id, String(currentValue));
    }
  }
}
