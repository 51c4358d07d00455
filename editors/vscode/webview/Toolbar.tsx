import type { ChatState } from "../src/common/messages";
import { Icon, IconButton } from "./controls";
import { act, post } from "./host";

const NEARLY_FULL = 80;
const STEER_KEYS = navigator.userAgent.includes("Mac") ? "⌘Enter" : "Ctrl+Enter";

interface Props {
  state: ChatState;
  canSend: boolean;
  send: (steer: boolean) => void;
}

export function Toolbar({ state: { choices, status, busy }, canSend, send }: Props) {
  return (
    <div class="toolbar row">
      <IconButton icon="add" label="Add a file" onClick={act("pickFile")} />
      {choices.map(({ id, name, current }) => (
        <button
          class={`quiet choice ${id}`}
          aria-label={`${name}: ${current}`}
          title={`${name}: ${current}`}
          aria-haspopup="listbox"
          onClick={() => post({ type: "choose", id })}
        >
          <span class="clipped">{labelOf(id, current)}</span>
          <Icon name="chevron-down" />
        </button>
      ))}
      <span class="spacer" />
      {status?.usage.brief && (
        <span class="meter" title={status.usage.text}>
          {status.usage.brief}
        </span>
      )}
      {status && status.size > 0 && <Meter used={status.used} size={status.size} />}
      {busy && canSend && (
        <IconButton
          icon="debug-step-into"
          label="Steer the running turn"
          keys={STEER_KEYS}
          onClick={() => send(true)}
        />
      )}
      {(!busy || canSend) && (
        <IconButton
          icon={busy ? "list-ordered" : "send"}
          label={busy ? "Queue" : "Send"}
          keys="Enter"
          disabled={!canSend}
          onClick={() => send(false)}
        />
      )}
      {busy && <IconButton icon="stop-circle" label="Stop" keys="Escape" onClick={act("stop")} />}
    </div>
  );
}

function labelOf(id: string, current: string): string {
  if (id === "model") return current.replace(/^.*\//, "");
  return current === "None" ? `No ${id}` : current;
}

function Meter({ used, size }: { used: number; size: number }) {
  const percent = Math.min(Math.round((100 * used) / size), 100);
  const text = `${used.toLocaleString()} of ${size.toLocaleString()} tokens of context`;
  return (
    <span
      class={percent < NEARLY_FULL ? "meter" : "meter full"}
      role="meter"
      aria-label="Context"
      aria-valuenow={percent}
      aria-valuetext={text}
      title={text}
    >
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <circle cx="8" cy="8" r="6" />
        <circle cx="8" cy="8" r="6" pathLength={100} stroke-dasharray={`${percent} 100`} />
      </svg>
      <span>{percent}%</span>
    </span>
  );
}
