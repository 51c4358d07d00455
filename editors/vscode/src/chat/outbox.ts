// Prompts from the input, until each is in the transcript or back in the input.
import { report } from "../errors";
import type { Server } from "../server/server";
import type { Sent } from "../common/messages";
import type { Chats } from "./chats";
import { send } from "./prompts";
import type { ChatView } from "./view";

export class Outbox {
  /** A webview that is made anew, as when it is moved, asks about these too. */
  private readonly underWay = new Set<string>();
  private readonly cutOff: Sent[] = [];
  /** One at a time, so that they are queued again in their order. */
  private recovering = Promise.resolve();

  constructor(
    private readonly server: Server,
    private readonly chats: Chats,
    private readonly view: ChatView,
  ) {}

  async send(sent: Sent, wait = false): Promise<void> {
    const { id, prompt, steer } = sent;
    const onShown = () => this.view.post({ type: "delivered", id });
    this.underWay.add(id);
    const fate = await send(this.server, this.chats, this.view, prompt, { id, steer, wait, onShown });
    this.underWay.delete(id);
    if (fate === "shown") onShown();
    else if (fate === "cut off") this.recover(sent);
    else this.view.post({ type: "giveBack", sent });
  }

  /** For a prompt whose window or server has gone. */
  recover(sent: Sent): void {
    if (this.underWay.has(sent.id)) return;
    this.underWay.add(sent.id);
    this.cutOff.push(sent);
    this.recovering = this.recovering.then(() => this.settleOldest()).catch(report);
  }

  /** It stays queued behind a turn that waits for an answer. After one that was cut off, the user decides. */
  private async settleOldest(): Promise<void> {
    const { chats } = this;
    await this.until(() => !["starting", "restarting"].includes(this.server.obstacle?.kind ?? ""));
    const conversation = await chats.ensure();
    // A server that shuts down answers the newest first.
    const sent = this.cutOff.sort((a, b) => a.order - b.order).shift();
    if (!sent) return;
    const isInView = () => conversation?.id === sent.sessionId && conversation === chats.shown;
    // The server drops what it finds queued by a process that has gone.
    await this.until(() => !isInView() || conversation?.status?.queue.every(({ id }) => id !== sent.id));
    this.underWay.delete(sent.id);
    if (conversation?.hasPrompt(sent.id)) {
      this.view.post({ type: "delivered", id: sent.id });
    } else if (isInView() && conversation?.status?.state === "waiting") {
      conversation.notice("info", `Queued again: ${sent.prompt.text}`);
      this.send(sent, true).catch(report);
    } else {
      this.view.post({ type: "giveBack", sent });
    }
  }

  private until(condition: () => boolean | undefined): Promise<void> {
    return new Promise((resolve) => {
      function check(): void {
        if (!condition()) return;
        listener.dispose();
        resolve();
      }
      const listener = this.chats.onDidChange(check);
      check();
    });
  }
}
