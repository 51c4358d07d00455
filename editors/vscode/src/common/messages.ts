// What the extension and its webview say to each other.
import type { AvailableCommand, SessionUpdate } from "@agentclientprotocol/sdk";
import type { AnswerParams, ApprovalView, ItemView, ProviderView, Selection, StatusView } from "../protocol";
import type { Transcript } from "./transcript";

export type Attachment =
  | { kind: "file"; name: string; uri: string }
  | { kind: "selection"; name: string; selection: Selection }
  | Picture;

export interface Picture {
  kind: "image";
  name: string;
  mimeType: string;
  data: string;
}

export interface Prompt {
  text: string;
  attachments: Attachment[];
}

/** A prompt that has left the input. Of two, the later has the higher `order`. */
export interface Sent {
  id: string;
  order: number;
  folder: string;
  prompt: Prompt;
  sessionId?: string;
  steer?: boolean;
}

/** What the set-up form asks for. An empty field means the provider's own. */
export interface ModelSetup {
  provider: string;
  address: string;
  model: string;
  key: string;
  /** The user has agreed to download the embedded model. */
  download: boolean;
}

/** Why no prompt can be sent. */
export interface Obstacle {
  kind: "starting" | "restarting" | "untrusted" | "no-folder" | "missing" | "no-model" | "failed";
  detail?: string;
}

export interface Choice {
  id: string;
  name: string;
  current: string;
}

/** `line` is where the hunk is now. */
export type CardItem = ItemView & { conflict: boolean };

export interface Card extends ApprovalView {
  items: CardItem[];
  root: string;
  sessionId: string;
  /** Set on an approval of a session other than the one in view. */
  sessionTitle?: string;
  /** Set in a window with several folders. */
  folderName?: string;
}

export interface ChatState {
  obstacle?: Obstacle;
  folder?: { uri: string; name: string; oneOfMany: boolean };
  status?: StatusView;
  busy: boolean;
  choices: Choice[];
  commands: AvailableCommand[];
  cards: Card[];
}

export type ToWebview =
  | { type: "change"; state?: ChatState; transcript?: Transcript; updates: SessionUpdate[] }
  | { type: "attach"; attachments: Attachment[] }
  | { type: "giveBack"; sent: Sent }
  | { type: "delivered"; id: string }
  | { type: "shrink"; id: string; picture: Picture }
  | { type: "setUp"; providers: ProviderView[] }
  | { type: "setUpProgress"; text: string }
  | { type: "setUpEnded"; failure: string }
  | { type: "files"; query: string; paths: string[] }
  | { type: "focus" };

/** The webview names an action, never a command of the editor. */
export type Action =
  | "stop"
  | "setUp"
  | "restart"
  | "showLog"
  | "trust"
  | "openFolder"
  | "settings"
  | "chooseFolder"
  | "pickFile"
  | "chooseModel"
  | "setUpInTerminal"
  | "searchSessions";

/** What to do with an earlier prompt. `goOn` takes up its turn again after an error. */
export type Revisit = "restore" | "edit" | "retry" | "goOn";

/** What can be done with one hunk, besides accepting and rejecting it. */
export type HunkAction = "editHunk" | "commentOnHunk" | "takeBatons";

export type FromWebview =
  | { type: "ready" }
  | { type: "send" | "recover"; sent: Sent }
  | { type: "shrunk"; id: string; picture: Picture }
  | { type: "revisit"; how: Revisit; promptId: string }
  | { type: "setUp"; setup: ModelSetup }
  | { type: "cancelSetUp" }
  | { type: "answer"; answer: AnswerParams; remark?: { sessionId: string; text: string } }
  | { type: "hunk"; action: HunkAction; approvalId: string; number: number }
  | { type: "walk"; turn: string }
  | { type: "unqueue"; promptId: string }
  | { type: "choose"; id: string }
  | { type: "findFiles"; query: string }
  | { type: "openFile"; path: string; line?: number }
  | { type: "openLink"; href: string }
  | { type: "openSession"; sessionId: string }
  | { type: "openAttachment"; uri: string }
  | { type: "diff"; approvalId: string; path?: string }
  | { type: "copy"; text: string }
  | { type: "act"; action: Action };
