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

export function Setup({ providers, close }: { providers: ProviderView[]; close: () => void }) {
  const all = [...providers, ANOTHER];
  const [chosen, choose] = useState(all[0] ?? ANOTHER);
  const [checking, setChecking] = useState(false);
  const [failure, setFailure] = useState("");

  useMessages((message) => {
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
    post({
      type: "setUp",
      setup: { provider: chosen.name, address: field("address"), model: field("model"), key: field("key") },
    });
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
          {!chosen.keysPage && (
            <label>
              Address
              <input name="address" required={!chosen.address} placeholder={chosen.address} />
            </label>
          )}
          <label>
            API key
            <input name="key" type="password" autocomplete="off" />
          </label>
          {chosen.keysPage && <Prose text={`[Get a key](${chosen.keysPage})`} />}
          <label>
            Model
            <input name="model" placeholder={chosen.model} />
          </label>
        </div>
        {failure && (
          <pre class="plain" role="alert">
            {failure}
          </pre>
        )}
        <div class="buttons">
          <button class="primary" disabled={checking}>
            Check and Save
          </button>
          <button type="button" class="secondary" onClick={close}>
            Cancel
          </button>
          {checking && <Icon name="loading" label="Checking" />}
        </div>
        <button
          type="button"
          class="link"
          onClick={() => {
            close();
            act("setUpInTerminal")();
          }}
        >
          For the embedded model, set up in a terminal
        </button>
      </form>
    </section>
  );
}
