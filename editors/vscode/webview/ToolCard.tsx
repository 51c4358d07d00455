import type { ToolCall, ToolCallContent, ToolKind } from "@agentclientprotocol/sdk";
import { useRef } from "preact/hooks";
import { outcomeOf, type EditStatus } from "../src/common/rows";
import { visible } from "../src/common/text";
import { extrasOf } from "../src/common/transcript";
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

const OUTCOMES: Record<EditStatus, string> = {
  applied: "applied",
  drafted: "", // the title says so, for every editor
  partly_applied: "partly applied",
  rejected: "rejected",
  conflict: "in conflict",
  failed: "failed",
  unknown: "outcome unknown",
};

/** `others` are further edits to the same file, which share the row. */
export function ToolCard({ call, others, root }: { call: ToolCall; others: ToolCall[]; root: string }) {
  const calls = [call, ...others];
  const { kind = "other", locations = [] } = call;
  const { status = "pending" } = calls.find((one) => one.status !== "completed") ?? call;
  const content = calls.flatMap((one) => one.content ?? []);
  const results = new Set(
    calls.flatMap(
      (one) => extrasOf(one).editText ?? (typeof one.rawOutput === "string" ? one.rawOutput : []),
    ),
  );
  const outcome = outcomeOf(calls);
  const { asked } = extrasOf(call);
  // Output that was seen arriving stays in view.
  const watched = useRef(false);
  watched.current ||= kind === "execute" && status === "in_progress";
  const summary = (
    <>
      <Icon name={status === "in_progress" ? "loading" : ICONS[kind]} />
      <span class="clipped" title={call.title}>
        {visible(call.title)}
      </span>
      {outcome ? (
        <span class={`outcome ${outcome}`}>{OUTCOMES[outcome]}</span>
      ) : status === "failed" ? (
        <Icon name="error" label="failed" />
      ) : (
        <span class="unseen">, {status.replace("_", " ")}</span>
      )}
    </>
  );
  // While it waits, its card shows the same text.
  if (asked && status !== "pending")
    return (
      <article class="asked" aria-label="Baton asked">
        <Prose text={asked} />
      </article>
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
          {[...results].map((text) => (
            <p class="result">{text}</p>
          ))}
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
      <Diff
        path={part.path}
        text={[...signed("-", part.oldText ?? ""), ...signed("+", part.newText)].join("\n")}
      />
    );
  }
  if (part.type !== "content" || part.content.type !== "text") return null;
  return (
    <div class="output">
      <Prose text={part.content.text} />
    </div>
  );
}
