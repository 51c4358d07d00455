import { useState } from "preact/hooks";
import type { ProviderView } from "../src/protocol";
import type { ChatState } from "../src/common/messages";
import type { Transcript } from "../src/common/transcript";
import { Announcer } from "./Announcer";
import { ApprovalCard } from "./ApprovalCard";
import { Composer } from "./Composer";
import { Icon } from "./controls";
import { act, useMessages } from "./host";
import { Log } from "./Log";
import { Setup } from "./Setup";
import { Plan, Queue } from "./Trays";
import { ObstacleNote, Welcome } from "./Welcome";

export function App({ state, transcript }: { state: ChatState; transcript: Transcript }) {
  const { obstacle, folder, status, cards, busy } = state;
  const empty = !transcript.entries.length;
  const working = busy && status?.state !== "waiting" && !obstacle;
  const [providers, offer] = useState<ProviderView[]>();
  useMessages((message) => {
    if (message.type === "setUp") offer(message.providers);
  });
  return (
    <main>
      {(status?.title || folder?.oneOfMany) && (
        <header>
          {folder?.oneOfMany && (
            <button
              class="quiet"
              aria-label={`Workspace folder: ${folder.name}`}
              title="Switch workspace folder"
              onClick={act("chooseFolder")}
            >
              <Icon name="root-folder" />
              <span class="clipped">{folder.name}</span>
              <Icon name="chevron-down" />
            </button>
          )}
          <h1 class="clipped" title={status?.title}>
            {status?.title}
          </h1>
        </header>
      )}
      <Log
        key={status?.sessionId}
        entries={transcript.entries}
        root={status?.root ?? ""}
        working={working}
        idle={!busy && !obstacle}
      >
        {empty && !cards.length && !obstacle && !busy && !providers && <Welcome />}
        {cards.map((card) => (
          <ApprovalCard key={card.id} card={card} />
        ))}
        {providers ? (
          <Setup providers={providers} close={() => offer(undefined)} />
        ) : (
          obstacle && <ObstacleNote obstacle={obstacle} alone={empty} />
        )}
      </Log>
      <footer hidden={empty && obstacle && obstacle.kind !== "starting"}>
        <Plan steps={transcript.plan} />
        <Queue prompts={status?.queue ?? []} />
        <Composer key={folder?.uri} state={state} />
      </footer>
      <Announcer state={state} entries={transcript.entries} />
    </main>
  );
}
