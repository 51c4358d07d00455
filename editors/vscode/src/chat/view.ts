import type { SessionUpdate } from "@agentclientprotocol/sdk";
import * as vscode from "vscode";
import type { Waiting } from "../review/waiting";
import type { Prompt, FromWebview, Picture, ToWebview } from "../common/messages";
import { emptyTranscript, enqueue, type Transcript } from "../common/transcript";
import type { Chats } from "./chats";
import { page } from "./page";
import { chatState } from "./state";

const BATCH_MS = 25;
const NOTHING = emptyTranscript();

/** Keeps the webview in step with the session in view, a batch at a time. */
export class ChatView implements vscode.WebviewViewProvider {
  private readonly received = new vscode.EventEmitter<FromWebview>();
  readonly onDidReceive = this.received.event;
  private readonly shownOrHidden = new vscode.EventEmitter<void>();
  readonly onDidChangeVisibility = this.shownOrHidden.event;
  private view: vscode.WebviewView | undefined;
  private ready = false;
  private sent: { state?: string; transcript?: Transcript } = {};
  private updates: SessionUpdate[] = [];
  private messages: ToWebview[] = [];
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly dist: vscode.Uri,
    private readonly chats: Chats,
    private readonly waiting: Waiting,
  ) {
    waiting.onDidChange(() => this.flushSoon());
    chats.onDidChange((change) => {
      if (this.ready && change && change.of.transcript === this.sent.transcript)
        enqueue(this.updates, change.update);
      this.flushSoon();
    });
  }

  get isVisible(): boolean {
    return this.view?.visible ?? false;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.webview.options = { enableScripts: true, enableForms: true, localResourceRoots: [this.dist] };
    view.webview.html = page(view.webview, this.dist);
    view.webview.onDidReceiveMessage((message: FromWebview) => {
      if (message.type === "ready") {
        this.ready = true;
        this.sent = {};
        this.flush();
      }
      this.received.fire(message);
    });
    view.onDidChangeVisibility(() => this.shownOrHidden.fire());
    view.onDidDispose(() => {
      this.view = undefined;
      this.ready = false;
    });
    void this.chats.ensure();
  }

  /** The message follows every change made before it, and waits for a webview that is still loading. */
  post(message: ToWebview): void {
    this.messages.push(message);
    this.flush();
  }

  /** Only the webview has a canvas to scale a picture with. */
  shrink(picture: Picture): Promise<Picture> {
    const id = crypto.randomUUID();
    return new Promise((resolve) => {
      const listener = this.onDidReceive((message) => {
        if (message.type !== "shrunk" || message.id !== id) return;
        listener.dispose();
        resolve(message.picture);
      });
      this.post({ type: "shrink", id, picture });
    });
  }

  giveBack(prompt: Prompt): void {
    this.post({
      type: "giveBack",
      sent: { id: "", order: Date.now(), folder: this.chats.folder?.uri.toString() ?? "", prompt },
    });
  }

  async reveal(): Promise<void> {
    await vscode.commands.executeCommand("baton.chat.focus");
    this.post({ type: "focus" });
  }

  private flushSoon(): void {
    this.timer ??= setTimeout(() => this.flush(), BATCH_MS);
  }

  private flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (!this.view || !this.ready) return;
    const state = chatState(this.chats, this.waiting);
    const now = { state: JSON.stringify(state), transcript: this.chats.shown?.transcript ?? NOTHING };
    const replaced = now.transcript !== this.sent.transcript;
    const change: ToWebview = {
      type: "change",
      state: now.state === this.sent.state ? undefined : state,
      transcript: replaced ? now.transcript : undefined,
      updates: replaced ? [] : this.updates,
    };
    for (const message of [change, ...this.messages.splice(0)]) void this.view.webview.postMessage(message);
    this.sent = now;
    this.updates = [];
  }
}
