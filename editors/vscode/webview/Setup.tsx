import { useState } from "preact/hooks";
import type { ProviderView } from "../src/protocol";
import type { ModelSetup } from "../src/common/messages";
import { Icon } from "./controls";
import { act, post, useMessages } from "./host";
import { Prose } from "./Prose";

const ANOTHER: ProviderView = {
  name: "custom",
  label: "Another server",
  address: "",
  model: "",
  keysPage: "",
};

const EMBEDDED: ProviderView = {
  ...ANOTHER,
  name: "local",
  label: "Embedded model",
  model: "The recommended one",
};

export function Setup({ providers, close }: { providers: ProviderView[]; close: () => void }) {
  const all = [...providers, ANOTHER, EMBEDDED];
  const [chosen, choose] = useState(all[0] ?? ANOTHER);
  const [checking, setChecking] = useState(false);
  const [failure, setFailure] = useState("");
  const [progress, setProgress] = useState("");
  const download = chosen === EMBEDDED;

  useMessages((message) => {
    if (message.type === "setUpProgress") setProgress(message.text);
    if (message.type !== "setUpEnded") return;
    setChecking(false);
    if (message.failure) setFailure(message.failure);
    else close();
  });

  function onSubmit(event: SubmitEvent): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const field = (name: keyof ModelSetup) => (form.get(name) as string | null)?.trim() ?? "";
    setChecking(true);
    setFailure("");
    setProgress("");
    post({
      type: "setUp",
      setup: {
        provider: chosen.name,
        address: field("address"),
        model: field("model"),
        key: field("key"),
        download,
      },
    });
  }

  function cancel(): void {
    post({ type: "cancelSetUp" });
    close();
  }

  return (
    <section class="card setup" aria-label="Set up a model">
      <h2>Set up a model</h2>
      <form onSubmit={onSubmit}>
        <label>
          Provider
          <select onChange={({ currentTarget }) => choose(all[currentTarget.selectedIndex] ?? ANOTHER)}>
            {all.map(({ label }) => (
              <option>{label}</option>
            ))}
          </select>
        </label>
        {/* Keyed, so that one provider's key is never sent to another. */}
        <div class="fields" key={chosen.name}>
          {!chosen.keysPage && !download && (
            <label>
              Address
              <input name="address" required={!chosen.address} placeholder={chosen.address} />
            </label>
          )}
          {!download && (
            <label>
              API key
              <input name="key" type="password" autocomplete="off" />
            </label>
          )}
          {chosen.keysPage && <Prose text={`[Get a key](${chosen.keysPage})`} />}
          <label>
            Model
            <input name="model" placeholder={chosen.model} />
          </label>
          {download && (
            <span class="hint">
              It runs on this machine. Name a GGUF file by its absolute path, or one on Hugging Face as
              OWNER/REPOSITORY:Q4_K_M. The recommended one is a download of a few gigabytes, and needs about 6
              GB of memory.
            </span>
          )}
        </div>
        {checking && progress && <pre class="plain">{progress}</pre>}
        {failure && (
          <pre class="plain" role="alert">
            {failure}
          </pre>
        )}
        <div class="buttons">
          <button class="primary" disabled={checking}>
            {download ? "Download and Save" : "Check and Save"}
          </button>
          <button type="button" class="secondary" onClick={cancel}>
            Cancel
          </button>
          {checking && <Icon name="loading" label="Checking" />}
        </div>
        <button
          type="button"
          class="link"
          onClick={() => {
            cancel();
            act("setUpInTerminal")();
          }}
        >
          For ChatGPT or a cloud, set up in a terminal
        </button>
      </form>
    </section>
  );
}
