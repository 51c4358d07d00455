import { render } from "preact";
import type { ChatState } from "../src/common/messages";
import { emptyTranscript, fold } from "../src/common/transcript";
import { App } from "./App";
import { listen, post, saved } from "./host";
import { shrunk } from "./images";

/** While a reply streams, drawing rests this many times as long as it took, leaving the rest to the user. */
const REST = 3;
const LONGEST_REST_MS = 200;

let state: ChatState = { obstacle: { kind: "starting" }, busy: false, choices: [], commands: [], cards: [] };
let transcript = emptyTranscript();
let timer: number | undefined;
let restUntil = 0;

function draw(): void {
  clearTimeout(timer);
  timer = undefined;
  const start = performance.now();
  render(<App state={state} transcript={transcript} />, document.body);
  document.body.getBoundingClientRect(); // layout is most of the cost, so it is counted too
  const end = performance.now();
  restUntil = end + Math.min((end - start) * REST, LONGEST_REST_MS);
}

listen((message) => {
  if (message.type === "shrink")
    void shrunk(message.picture).then((picture) => post({ type: "shrunk", id: message.id, picture }));
  if (message.type !== "change") return;
  state = message.state ?? state;
  transcript = message.transcript ?? transcript;
  for (const update of message.updates) fold(transcript, update);
  if (message.state || message.transcript) draw();
  else timer ??= setTimeout(draw, restUntil - performance.now());
});

draw();
post({ type: "ready" });
for (const sent of saved.outbox) post({ type: "recover", sent });
