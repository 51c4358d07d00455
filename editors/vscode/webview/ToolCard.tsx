import type { ToolCall, ToolCallContent, ToolKind } from "@agentclientprotocol/sdk";
import { useRef } from "preact/hooks";
import { visible } from "../src/common/text";
import type { UpdateExtras } from "../src/protocol";
import { FileLink, Fold, Icon, relative } from "./controls";
import { Diff } from "./Diff";
import { Prose } from "./Prose";

const ICONS: Record<ToolKind, string> = {
  read: "file",
  edit: "edit",
  delete: "trash",
  move: "arrow-right",
  search: "search",
  execute: "terminal",
  think: "checklist",
  fetch: "globe",
  switch_mode: "arrow-swap",
  other: "tools",
};

export function ToolCard({ call, root }: { call: ToolCall; root: string }) {
  const { kind = "other", status = "pending", content = [], locations = [] } = call;
  // Output that was seen arriving stays in view.
  const watched = useRef(false);
  watched.current ||= kind === "execute" && status === "in_progress";
  const summary = (
    <>
      <Icon name={status === "in_progress" ? "loading" : ICONS[kind]} />
      <span class="clipped" title={call.title}>
        {visible(call.title)}
      </span>
      {status === "failed" ? (
        <Icon name="error" label="failed" />
      ) : (
        <span class="unseen">, {status.replace("_", " ")}</span>
      )}
    </>
  );
  return (
    <Fold class={`tool ${kind} ${status}`} summary={summary} open={watched.current}>
      {() => (
        <>
          {locations.length > 0 && (
            <div class="locations">
              {locations.map(({ path, line }) => (
                <FileLink path={path} line={line ?? undefined}>
                  {relative(path, root)}
                  {line ? `:${line}` : ""}
                </FileLink>
              ))}
            </div>
          )}
          {content.map(output)}
          {!content.length && call.rawInput !== undefined && (
            <pre class="plain">{JSON.stringify(call.rawInput, null, 2)}</pre>
          )}
          {typeof call.rawOutput === "string" && (
            <p class="result">
              {(call._meta?.baton as UpdateExtras | undefined)?.editText ?? call.rawOutput}
            </p>
          )}
        </>
      )}
    </Fold>
  );
}

function output(part: ToolCallContent) {
  if (part.type === "diff") {
    const signed = (sign: string, text: string) =>
      text
        ? text
            .replace(/\n$/, "")
            .split("\n")
            .map((line) => sign + line)
        : [];
    return (
      <Diff path={part.path} lines={[...signed("-", part.oldText ?? ""), ...signed("+", part.newText)]} />
    );
  }
  if (part.type !== "content" || part.content.type !== "text") return null;
  return (
    <div class="output">
      <Prose text={part.content.text} />
    </div>
  );
}
