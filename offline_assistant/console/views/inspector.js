// Why a run answered as it did: its steps in time, what it found, and the exact prompts.

import { get, list } from "../api.js";
import { useLoaded } from "../hooks.js";
import { html } from "../vendor/preact.js";
import { Copy, Drawer, Passages, Problem, count } from "../widgets.js";
import { Cell } from "./items.js";
import { isWorking } from "./use_thread.js";

const TITLES = { load: "Waiting for the model", search: "File search", model: "Model turn", cell: "Code" };
const WITH_TEXT = { "include[]": "step_details.tool_calls[*].file_search.results[*].content" };
const NOTICEABLE_SECONDS = 0.05;

const duration = (seconds) => (seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`);
const secondsOf = (span) => span.seconds ?? Math.max(0, Date.now() / 1000 - span.started_at);

const Prompt = ({ prompt }) => html`<details class="prompt">
  <summary>The exact prompt: ${count(prompt.tokens - prompt.cached, "token")} evaluated, ${prompt.cached.toLocaleString()} reused</summary>
  <pre class="output" tabindex="0">${prompt.text}</pre>
  <${Copy} text=${prompt.text}>Copy<//>
</details>`;

function Details({ call }) {
  if (call?.code_interpreter) return html`<${Cell} ...${call.code_interpreter} />`;
  if (call?.file_search?.results.length) return html`<${Passages} hits=${call.file_search.results} />`;
  return !call?.function && html`<p class="muted">Nothing was given to the model.</p>`;
}

function Timeline({ spans, calls }) {
  // Waits for a function's output are left out, since they would dwarf the rest.
  const total = spans.reduce((sum, span) => sum + secondsOf(span), 0);
  let before = 0;
  return html`<ol class="timeline">
    ${spans.map((span) => {
      const seconds = secondsOf(span);
      const bar = { marginLeft: `${(100 * before) / total}%`, width: `${(100 * seconds) / total}%` };
      before += seconds;
      return html`<li>
        <div class="row"><b class="grow">${TITLES[span.kind]}</b><span class="muted">${duration(seconds)}</span></div>
        <div class="track"><div class=${span.kind} style=${bar} /></div>
        ${span.prompts.map((prompt) => html`<${Prompt} prompt=${prompt} />`)}
        ${span.completion_tokens > 0 && html`<p class="muted">Wrote ${count(span.completion_tokens, "token")}.</p>`}
        ${["search", "cell"].includes(span.kind) && span.seconds != null && html`<${Details} call=${calls.find((call) => call.id === span.item_id)} />`}
      </li>`;
    })}
  </ol>`;
}

export function Inspector({ threadId, runId, onClose }) {
  const path = `threads/${threadId}/runs/${runId}`;
  const load = async () => [await get(path), ...(await Promise.all([get(`${path}/trace`), list(`${path}/steps`, Infinity, WITH_TEXT)]))];
  const { data, error } = useLoaded(load, [], ([run]) => (isWorking(run) || run.required_action) && 1000);
  const [run, trace, steps] = data ?? [];
  const calls = steps?.data.flatMap((step) => step.step_details.tool_calls ?? []).reverse();
  const spans = trace?.spans.filter((span) => span.kind !== "load" || secondsOf(span) > NOTICEABLE_SECONDS);
  const details = run?.usage?.prompt_token_details;
  const figures = run && {
    Status: run.status.replace("_", " "),
    Time: spans.length && duration(spans.reduce((sum, span) => sum + secondsOf(span), 0)),
    "Tokens evaluated": details?.evaluated_tokens.toLocaleString(),
    "Tokens reused": details?.cached_tokens.toLocaleString(),
    "Tokens written": run.usage?.completion_tokens.toLocaleString(),
  };
  return html`<${Drawer} title="Run inspector" onClose=${onClose}>
    <${Problem} text=${error ?? run?.last_error?.message} />
    ${run && html`<code class="muted">${run.id}</code>
      <dl class="figures">${Object.entries(figures).map(([name, value]) => html`<div><dt>${name}</dt><dd>${value || "–"}</dd></div>`)}</dl>
      ${spans.length || isWorking(run)
        ? html`<${Timeline} spans=${spans} calls=${calls} />`
        : html`<p class="muted">Times and prompts are kept for the latest runs only, and go when any of their text is deleted.</p>
          ${calls.map((call) => html`<${Details} call=${call} />`)}`}`}
  <//>`;
}
