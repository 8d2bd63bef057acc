// One entry of a thread's log: a message, a cell, a search or a function call.

import { baseName, download, get } from "../api.js";
import { attempt, useLoaded } from "../hooks.js";
import { Code, Markdown } from "../markdown.js";
import { html } from "../vendor/preact.js";
import { Chart, Passages, count } from "../widgets.js";

function Download({ fileId }) {
  const { data, error } = useLoaded(() => get(`files/${fileId}`), [fileId]);
  return html`<button class="chip" title="Download" disabled=${!data} onClick=${attempt(() => download(fileId))}>
    <span>${data ? `↓ ${baseName(data.filename)}` : error ? "A deleted file" : "…"}</span>
  </button>`;
}

function Message({ message, written, onCite }) {
  const part = ({ text, image_file }) => {
    if (image_file) return html`<${Chart} fileId=${image_file.file_id} />`;
    if (message.role === "user") return html`<p class="verbatim" dir="auto">${text.value}</p>`;
    return html`<${Markdown} ...${(message.status === "in_progress" && written) || text} onCite=${onCite} />`;
  };
  const fileIds = [...new Set(message.attachments.map((file) => file.file_id))];
  return html`<article class=${message.role} aria-label=${message.role === "user" ? "You" : "Assistant"}>
    ${message.content.map(part)}
    ${fileIds.length > 0 && html`<div class="row">${fileIds.map((id) => html`<${Download} key=${id} fileId=${id} />`)}</div>`}
  </article>`;
}

export const Cell = ({ input, outputs }) => html`<${Code} text=${input} language="python" />
  ${outputs.map((output) =>
    output.type === "logs"
      ? html`<pre class="output" tabindex="0">${output.logs}</pre>`
      : html`<details><summary>Chart</summary><${Chart} fileId=${output.image.file_id} /></details>`,
  )}`;

export function Item({ item, written, onCite }) {
  if (item.message) return html`<${Message} message=${item.message} written=${written} onCite=${onCite} />`;
  const { code_interpreter: cell, file_search: search, function: call } = item.tool_call;
  if (cell) {
    return html`<details class="tool" open><summary>Python</summary>
      <${Cell} input=${cell.input || written?.code || ""} outputs=${cell.outputs} />
    </details>`;
  }
  if (search) {
    return html`<details class="tool"><summary>Found ${count(search.results.length, "passage")}</summary>
      <${Passages} hits=${search.results} />
    </details>`;
  }
  return html`<details class="tool" open><summary>Called ${call.name}</summary>
    <${Code} text=${call.arguments} language="json" />
    ${call.output != null && html`<pre class="output" tabindex="0">${call.output}</pre>`}
  </details>`;
}
