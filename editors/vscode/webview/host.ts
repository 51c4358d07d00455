// The webview's only link to the editor.
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Action, Prompt, FromWebview, Sent, ToWebview } from "../src/common/messages";

/** What outlives the webview: the input of each workspace folder, and earlier prompts. */
interface Saved {
  inputs: Record<string, Prompt>;
  history: string[];
  /** Sent, but not yet in the transcript, as while they are queued. */
  outbox: Sent[];
}

const editor = acquireVsCodeApi<Saved>();

const WITH_IMAGES_MS = 300;
let timer: number | undefined;

export const saved: Saved = { inputs: {}, history: [], outbox: [], ...editor.getState() };

export function save(): void {
  clearTimeout(timer);
  editor.setState(saved);
}

/** Images are too large to store at every keystroke. */
export function saveTyping(): void {
  const prompts = [...Object.values(saved.inputs), ...saved.outbox.map(({ prompt }) => prompt)];
  clearTimeout(timer);
  if (prompts.some(({ attachments }) => attachments.some(({ kind }) => kind === "image")))
    timer = setTimeout(save, WITH_IMAGES_MS);
  else save();
}

export function post(message: FromWebview): void {
  editor.postMessage(message);
}

export function act(action: Action): () => void {
  return () => post({ type: "act", action });
}

export function listen(listener: (message: ToWebview) => void): () => void {
  const receive = (event: MessageEvent<ToWebview>) => listener(event.data);
  window.addEventListener("message", receive);
  return () => window.removeEventListener("message", receive);
}

export function useMessages(listener: (message: ToWebview) => void): void {
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => listen((message) => latest.current(message)), []);
}
