import type { ContentBlock, ToolCall } from "@agentclientprotocol/sdk";
import { memo } from "preact/compat";
import type { Entry } from "../src/common/transcript";
import { AttachmentLink, Fold, Icon } from "./controls";
import { addressOf } from "./images";
import { CopyButton, PromptActions } from "./MessageActions";
import { Prose } from "./Prose";
import { ToolCard } from "./ToolCard";

interface Props {
  entry: Entry;
  others?: ToolCall[];
  root: string;
  live: boolean;
}

export const EntryView = memo((props: Props) =>
  props.entry.forgotten ? (
    <div class="forgotten" title="Rewound: the model has forgotten this">
      {body(props)}
    </div>
  ) : (
    body(props)
  ),
);

function body({ entry, others = [], root, live }: Props) {
  switch (entry.kind) {
    case "user":
      return (
        <article class="user" aria-label="You">
          {entry.blocks.map(promptPart)}
          <PromptActions prompt={entry} />
        </article>
      );
    case "agent":
      return (
        <article class="agent" aria-label="Baton">
          <Prose text={entry.text} />
          <div class="actions">
            <CopyButton label="Copy this reply" text={entry.text} />
          </div>
        </article>
      );
    case "remark":
      return (
        <article class="user remark" aria-label="Your answer">
          <p>{entry.text}</p>
        </article>
      );
    case "thought":
      return (
        <Fold
          class="thought"
          open={live}
          summary={
            <>
              <Icon name="lightbulb" />
              <span>{live ? "Thinking" : "Reasoning"}</span>
            </>
          }
        >
          {() => <Prose text={entry.text} />}
        </Fold>
      );
    case "tool":
      return <ToolCard call={entry.call} others={others} root={root} />;
    case "notice": {
      const severity = entry.severity === "error" || entry.severity === "warning" ? entry.severity : "info";
      return (
        <div class={`notice ${severity}`}>
          <Icon name={severity} label={severity} />
          <span>{entry.text}</span>
        </div>
      );
    }
  }
}

function promptPart(block: ContentBlock) {
  switch (block.type) {
    case "text":
      return <p>{block.text}</p>;
    case "image":
      return <img src={addressOf(block)} alt="Attached image" />;
    case "resource_link":
      if (block.uri.startsWith("editor:")) return null; // sent with every prompt, not chosen by the user
      return (
        <span class="chip">
          <AttachmentLink icon="file" name={block.name.replace(/#L(?=[\d-]+$)/, ":")} uri={block.uri} />{" "}
        </span>
      );
    default:
      return null;
  }
}
