// The model, the machine and the queue, as they are now.

import { get } from "../api.js";
import { useLoaded } from "../hooks.js";
import { html } from "../vendor/preact.js";
import { Problem, count, size } from "../widgets.js";

const rate = (tokens) => (tokens ? `${tokens.toFixed(tokens < 100 ? 1 : 0)} tokens/s` : "Not used yet");

function groups({ model, chat_models, threads, memory, queue, files_indexing, sandbox }) {
  return {
    Model: {
      Name: model.is_loaded ? model.name : `${model.name} (not loaded)`,
      Context: model.context && count(model.context, "token"),
      Device: model.device,
      "CPU threads": threads,
    },
    Speed: { "Reading prompts": rate(model.prompt_tokens_per_second), Writing: rate(model.generated_tokens_per_second) },
    Queue: {
      "Runs at work": queue.runs_working,
      "Runs waiting": queue.runs_waiting,
      "Chat completions": queue.chat_completions,
      "Files being indexed": files_indexing,
    },
    Memory: { "This engine": size(memory.engine), Available: size(memory.available), Total: size(memory.total) },
    Installed: { Models: chat_models.join(", "), Sandbox: sandbox ?? "Chosen with the first cell" },
  };
}

export function Status() {
  const { data, error } = useLoaded(() => get("status"), [], () => 1500);
  return html`<div class="page" tabindex="-1">
    <h1>Status</h1>
    <${Problem} text=${error} />
    ${Object.entries(data ? groups(data) : {}).map(
      ([title, figures]) => html`<h2>${title}</h2>
        <dl class="figures large">${Object.entries(figures).map(([name, value]) => html`<div><dt>${name}</dt><dd>${value ?? "–"}</dd></div>`)}</dl>`,
    )}
  </div>`;
}
