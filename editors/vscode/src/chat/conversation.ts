import type {
  AvailableCommand,
  ContentBlock,
  SessionConfigOption,
  SessionUpdate,
} from "@agentclientprotocol/sdk";
import type { StatusView } from "../protocol";
import type { Server } from "../server/server";
import { emptyTranscript, fold, type Transcript } from "../common/transcript";

/** One open session, as the server has described it. */
export class Conversation {
  transcript = emptyTranscript();
  status: StatusView | undefined;
  options: SessionConfigOption[] = [];
  commands: AvailableCommand[] = [];
  /** Prompts from this window that have no reply yet. */
  pending = 0;
  /** A session is stored with its first prompt, and can be pinned only then. */
  toBePinned = false;
  /** The options that a new session came with. */
  defaults: SessionConfigOption[] = [];
  private preparing: Promise<unknown> = Promise.resolve();
  /** A replay in progress. The old transcript stays in view until it is whole. */
  private replay: Transcript | undefined;

  constructor(
    readonly id: string,
    readonly cwd: string,
    private readonly changed: (conversation: Conversation, update?: SessionUpdate) => void,
  ) {}

  get busy(): boolean {
    return this.pending > 0 || (this.status?.state ?? "idle") !== "idle";
  }

  get root(): string {
    return this.status?.root ?? this.cwd;
  }

  get hasBegun(): boolean {
    return this.transcript.entries.some((entry) => entry.kind === "user" && entry.turn);
  }

  /** The options that the user has changed since the session was made. */
  get chosen(): SessionConfigOption[] {
    return this.options.filter(
      ({ id, currentValue }) =>
        !this.defaults.some((one) => one.id === id && one.currentValue === currentValue),
    );
  }

  hasPrompt(id: string): boolean {
    return `user:${id}` in this.transcript.places;
  }

  /** A prompt whose pictures are being scaled must not be overtaken by the next. */
  inOrder<T>(prepare: () => Promise<T>): Promise<T> {
    const prepared = this.preparing.then(prepare);
    this.preparing = prepared.catch(() => undefined);
    return prepared;
  }

  async load(server: Server, repin = false): Promise<void> {
    const replay = (this.replay = emptyTranscript());
    try {
      const params = { sessionId: this.id, cwd: this.cwd, mcpServers: [], _meta: { baton: { repin } } };
      this.options = (await server.request("acp/session/load", params)).configOptions ?? [];
      this.transcript = replay;
      server.log.info(`Loaded ${this.id}, with ${replay.entries.length} entries`);
    } finally {
      this.replay = undefined;
    }
    this.changed(this);
  }

  take(update: SessionUpdate): void {
    if (update.sessionUpdate === "available_commands_update") this.commands = update.availableCommands;
    if (update.sessionUpdate === "config_option_update") this.options = update.configOptions;
    fold(this.replay ?? this.transcript, update);
    if (!this.replay) this.changed(this, update);
  }

  async setOption(server: Server, configId: string, value: string): Promise<void> {
    const { configOptions } = await server.request("acp/session/set_config_option", {
      sessionId: this.id,
      configId,
      value,
    });
    this.take({ sessionUpdate: "config_option_update", configOptions });
  }

  setStatus(status: StatusView): void {
    this.status = status;
    this.changed(this);
  }

  /** Counts the session as busy until a prompt's reply has come. */
  async during<T>(reply: Promise<T>): Promise<T> {
    this.pending++;
    this.changed(this);
    try {
      return await reply;
    } finally {
      this.pending--;
      this.changed(this);
    }
  }

  notice(severity: "info" | "warning" | "error", title: string): void {
    this.take({ sessionUpdate: "notice", severity, title });
  }

  echo(content: ContentBlock): void {
    this.take({ sessionUpdate: "user_message_chunk", content });
  }
}
