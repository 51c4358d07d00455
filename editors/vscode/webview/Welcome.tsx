// What the view shows in place of a conversation.
import type { Action, Obstacle } from "../src/common/messages";
import { Icon } from "./controls";
import { act } from "./host";
import { Prose } from "./Prose";

interface Note {
  title: string;
  text?: string;
  buttons?: [label: string, action: Action][];
}

const NOTES: Record<Obstacle["kind"], Note> = {
  starting: { title: "Starting Baton…" },
  restarting: { title: "Baton stopped, and is restarting…" },
  untrusted: {
    title: "This workspace is not trusted",
    text: "Baton reads files and runs commands, so it starts only in a workspace that you trust.",
    buttons: [["Manage Workspace Trust", "trust"]],
  },
  "no-folder": {
    title: "Open a folder to begin",
    text: "Each session works in one folder.",
    buttons: [["Open Folder", "openFolder"]],
  },
  missing: {
    title: "Install Baton",
    text: "Run this in a checkout of Baton:\n```\nuv tool install .\n```",
    buttons: [
      ["Look Again", "restart"],
      ["Set the Path", "settings"],
    ],
  },
  "no-model": {
    title: "Choose a model",
    text: "Use a hosted provider, a server on your machine, or the embedded model.",
    buttons: [
      ["Set Up a Model", "setUp"],
      ["Check Again", "restart"],
    ],
  },
  failed: {
    title: "Baton could not start",
    buttons: [
      ["Try Again", "restart"],
      ["Show Log", "showLog"],
    ],
  },
};

export function ObstacleNote({ obstacle: { kind, detail }, alone }: { obstacle: Obstacle; alone: boolean }) {
  const { title, text, buttons } = NOTES[kind];
  if (!buttons)
    return (
      <div class={alone ? "welcome working" : "working"} role="status">
        <Icon name="loading" /> {title}
      </div>
    );
  return (
    <section class="welcome" role="alert">
      {alone && <Logo />}
      <h2>{title}</h2>
      {detail && kind !== "no-model" && <p>{detail}</p>}
      {text && <Prose text={text} />}
      {buttons.map(([label, action], index) => (
        <button class={index ? "secondary" : "primary"} onClick={act(action)}>
          {label}
        </button>
      ))}
    </section>
  );
}

export function Welcome() {
  return (
    <section class="welcome">
      <Logo />
      <h2>What shall we work on?</h2>
      <p>
        Type <kbd>@</kbd> to add a file, or <kbd>/</kbd> for commands.
      </p>
      <button class="link" onClick={act("searchSessions")}>
        Go on with an earlier session
      </button>
    </section>
  );
}

function Logo() {
  return (
    <svg viewBox="0 0 24 24" aria-hidden="true">
      <g transform="rotate(-45 12 12)">
        <rect x="0.75" y="9" width="22.5" height="6" rx="3" />
        <path d="M6.5 9v6M17.5 9v6" />
      </g>
      <path d="M3.5 9.5l6-6M14.5 20.5l6-6" />
    </svg>
  );
}
