// Small parts that several views share.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { post } from "./host";

export function Icon({ name, label }: { name: string; label?: string }) {
  const spin = name === "loading" ? " codicon-modifier-spin" : "";
  const classes = `codicon codicon-${name}${spin}`;
  return label ? (
    <i class={classes} role="img" aria-label={label} title={label} />
  ) : (
    <i class={classes} aria-hidden="true" />
  );
}

interface IconButtonProps {
  icon: string;
  label: string;
  keys?: string;
  disabled?: boolean;
  onClick: () => void;
}

export function IconButton({ icon, label, keys, disabled, onClick }: IconButtonProps) {
  return (
    <button
      type="button"
      class="quiet"
      aria-label={label}
      title={keys ? `${label} (${keys})` : label}
      disabled={disabled}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}

export function relative(path: string, root: string): string {
  return path.startsWith(root) && /[/\\]/.test(path.charAt(root.length)) ? path.slice(root.length + 1) : path;
}

export function FileLink({
  path,
  line,
  children,
}: {
  path: string;
  line?: number;
  children: ComponentChildren;
}) {
  return (
    <button
      type="button"
      class="link clipped"
      title={path}
      onClick={() => post({ type: "openFile", path, line })}
    >
      {children}
    </button>
  );
}

export function AttachmentLink({ icon, name, uri }: { icon: string; name: string; uri: string }) {
  return (
    <button
      type="button"
      class="row"
      title={`Open ${name}`}
      onClick={() => post({ type: "openAttachment", uri })}
    >
      <Icon name={icon} />
      <span class="clipped">{name}</span>
    </button>
  );
}

interface FoldProps {
  class: string;
  summary: ComponentChildren;
  /** Until the user chooses. */
  open?: boolean;
  /** Called only while it is open. */
  children: () => ComponentChildren;
}

export function Fold({ class: name, summary, open = false, children }: FoldProps) {
  const [chosen, choose] = useState<boolean>();
  const shown = chosen ?? open;
  return (
    <details
      class={name}
      open={shown}
      onToggle={({ currentTarget }) => {
        if (currentTarget.open !== shown) choose(currentTarget.open);
      }}
    >
      <summary>
        {summary}
        <span class="twisty">
          <Icon name={shown ? "chevron-down" : "chevron-right"} />
        </span>
      </summary>
      {shown && <div class="body">{children()}</div>}
    </details>
  );
}
