// The messages between the extension and `baton lsp`. ACP's own come from its SDK, and Baton's from protocol/.
import type * as acp from "@agentclientprotocol/sdk";
import type { Methods as AcpAdditions } from "./generated/acp";
import type { Methods as LspAdditions } from "./generated/lsp";

export type {
  AnswerParams,
  ApprovalView,
  ErrorData,
  HunkResult,
  ItemView,
  OptionView,
  OwnVersion,
  ProviderView,
  QueuedView,
  ReplyExtras,
  SessionView,
  StatusView,
  TaskView,
  UpdateExtras,
} from "./generated/acp";
export type {
  DiagnosticsResult,
  DocumentParams,
  EditorContext,
  HunksParams,
  HunkView,
  Problem,
  SaveResult,
  Selection,
  WaitingApproval,
} from "./generated/lsp";

interface Acp {
  "session/new": { params: acp.NewSessionRequest; result: acp.NewSessionResponse };
  "session/load": { params: acp.LoadSessionRequest; result: acp.LoadSessionResponse };
  "session/prompt": { params: acp.PromptRequest; result: acp.PromptResponse };
  "session/close": { params: acp.CloseSessionRequest; result: unknown };
  "session/delete": { params: acp.DeleteSessionRequest; result: unknown };
  "session/set_title": { params: { sessionId: string; title: string }; result: unknown };
  "session/set_config_option": {
    params: acp.SetSessionConfigOptionRequest;
    result: acp.SetSessionConfigOptionResponse;
  };
  "session/update": { params: acp.SessionNotification };
}

type InsideLsp<Table> = { [M in keyof Table & string as `acp/${M}`]: Table[M] };
type Methods = InsideLsp<Acp & AcpAdditions> & LspAdditions;

export type Request = {
  [M in keyof Methods]: Methods[M] extends { result: unknown } ? M : never;
}[keyof Methods];
export type Notification = Exclude<keyof Methods, Request>;
export type Params<M extends keyof Methods> = Methods[M]["params"];
export type Result<M extends Request> = Methods[M]["result"];
