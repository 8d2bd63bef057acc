// The list of assistants, and the form for one.

import { get, list, post, remove, upload } from "../api.js";
import { attempt, useEvent, useLoaded } from "../hooks.js";
import { Code } from "../markdown.js";
import { html, useState } from "../vendor/preact.js";
import { Chip, Copy, FilePicker, Problem, Split, useDrop, when } from "../widgets.js";
import { FunctionEditor, NEW_FUNCTION, parseFunction } from "./function_editor.js";

const BUILT_IN = {
  file_search: ["File search", "Answers from the files, and cites them."],
  code_interpreter: ["Code interpreter", "Runs Python in a sandbox, for tables, sums and charts."],
};
// Edits outlast a visit to another page.
const unsaved = new Map();

export const nameOf = (assistant) => assistant.name || "Unnamed assistant";

const snippet = (id) => `from offline_assistant import OpenAI

client = OpenAI()
run = client.beta.threads.create_and_run_poll(
    assistant_id="${id}",
    thread={"messages": [{"role": "user", "content": "Hello"}]},
)
print(client.beta.threads.messages.list(run.thread_id).data[0].content[-1].text.value)
`;

function draftOf({ name, instructions, model, tools = [], file_ids = [] }) {
  const functions = tools.filter((tool) => tool.type === "function").map((tool) => JSON.stringify(tool.function, null, 2));
  const builtIn = tools.filter((tool) => tool.type !== "function");
  return { name: name ?? "", instructions: instructions ?? "", model, builtIn, functions, file_ids };
}

function Editor({ saved, models, onSaved }) {
  const [draft, setDraft] = useState(() => unsaved.get(saved.id) ?? draftOf(saved));
  const [uploading, setUploading] = useState();
  const files = useLoaded(() => get("files"), [draft.file_ids]).data?.data ?? [];
  const names = new Map(files.map((file) => [file.id, file.filename]));
  const isChanged = JSON.stringify(draft) !== JSON.stringify(draftOf(saved));
  const change = (fields) =>
    setDraft((old) => unsaved.set(saved.id, { ...old, ...(fields.call ? fields(old) : fields) }).get(saved.id));
  const field = (name) => ({ value: draft[name], onInput: (event) => change({ [name]: event.target.value }) });
  useEvent("beforeunload", (event) => isChanged && event.preventDefault());

  const addFiles = attempt(async (chosen) => {
    try {
      for (const file of chosen) {
        setUploading(file.name);
        const { id } = await upload(file);
        change((old) => ({ file_ids: [...old.file_ids, id], builtIn: old.builtIn.length ? old.builtIn : [{ type: "file_search" }] }));
      }
    } finally {
      setUploading();
    }
  });
  const toggle = (type) => (event) =>
    change({ builtIn: event.target.checked ? [...draft.builtIn, { type }] : draft.builtIn.filter((tool) => tool.type !== type) });
  const save = attempt(async () => {
    const { name, instructions, model, file_ids } = draft;
    const body = { name, instructions, tools: [...draft.builtIn, ...draft.functions.map(parseFunction)] };
    if (!saved.id || model !== saved.model) body.model = model;
    // Sending them would also give every file to both tools, where a program may have kept them apart.
    if (String(file_ids) !== String(saved.file_ids ?? [])) body.file_ids = file_ids;
    const stored = await post(saved.id ? `assistants/${saved.id}` : "assistants", body);
    unsaved.delete(saved.id);
    await onSaved();
    setDraft(draftOf(stored));
    location.hash = `#/assistants/${stored.id}`;
  });
  const erase = attempt(async () => {
    if (!confirm(`Delete ${nameOf(saved)}? Its conversations and files stay.`)) return;
    await remove(`assistants/${saved.id}`);
    await onSaved();
    location.hash = "#/assistants";
  });
  const talk = () => localStorage.setItem("assistant", saved.id);

  return html`<form class="page" onSubmit=${save} ...${useDrop(addFiles)}>
    <div class="row">
      <h1 class="grow">${saved.id ? nameOf(saved) : "New assistant"}</h1>
      ${saved.id && html`<a class="button" href="#/conversations" onClick=${talk}>Talk to it</a>`}
    </div>
    ${saved.id
      ? html`<div class="row"><code>${saved.id}</code><${Copy} text=${saved.id}>Copy id<//>
          <${Copy} text=${snippet(saved.id)}>Copy Python<//></div>
          <details><summary>Use it from Python</summary><${Code} text=${snippet(saved.id)} language="python" /></details>`
      : html`<p class="muted">An assistant is instructions, tools and files under one id, to use here or from your code.</p>`}
    <div class="columns">
      <label>Name<input maxlength="256" ...${field("name")} /></label>
      <label>Model<select ...${field("model")}>
        ${[...new Set([saved.model, ...models])].map(
          (model) => html`<option value=${model}>${models.includes(model) ? model : `${model} (runs on ${models[0]})`}</option>`,
        )}
      </select></label>
    </div>
    <label>Instructions<textarea rows="4" placeholder="You answer questions about…" ...${field("instructions")} /></label>
    <fieldset>
      <legend>Tools</legend>
      ${Object.entries(BUILT_IN).map(
        ([type, [title, about]]) => html`<label class="check">
          <input type="checkbox" checked=${draft.builtIn.some((tool) => tool.type === type)} onChange=${toggle(type)} />
          <span>${title} <span class="muted">${about}</span></span>
        </label>`,
      )}
    </fieldset>
    <fieldset>
      <legend>Files</legend>
      <div class="row">
        ${draft.file_ids.map(
          (id) => html`<${Chip} key=${id} label=${names.get(id) ?? "…"}
            onRemove=${() => change({ file_ids: draft.file_ids.filter((other) => other !== id) })} />`,
        )}
        <${FilePicker} onFiles=${addFiles}>Add files<//>
        <span class="muted">${uploading ? `Uploading ${uploading}…` : "or drop them here"}</span>
      </div>
    </fieldset>
    <fieldset>
      <legend>Functions</legend>
      ${draft.functions.map(
        (text, at) => html`<${FunctionEditor} text=${text} number=${at + 1}
          onChange=${(edited) => change({ functions: draft.functions.with(at, edited) })}
          onRemove=${() => change({ functions: draft.functions.toSpliced(at, 1) })} />`,
      )}
      <button type="button" onClick=${() => change({ functions: [...draft.functions, NEW_FUNCTION] })}>Add a function</button>
    </fieldset>
    <div class="row actions">
      <button class="primary" disabled=${uploading}>${saved.id ? "Save" : "Create"}</button>
      <span class="muted grow" role="status">${saved.id && (isChanged ? "Unsaved changes" : "Saved")}</span>
      ${saved.id && html`<button type="button" class="danger" onClick=${erase}>Delete</button>`}
    </div>
  </form>`;
}

export function Assistants({ id }) {
  const { data, error, reload } = useLoaded(() => Promise.all([list("assistants"), get("status")]), []);
  if (!data) return html`<${Problem} text=${error} />`;
  const [{ data: assistants }, { chat_models: models }] = data;
  const saved = assistants.find((assistant) => assistant.id === id) ?? { model: models[0] };
  const entries = assistants.map((a) => ({ id: a.id, href: `#/assistants/${a.id}`, label: nameOf(a), note: when(a.created_at) }));
  return html`<${Split} title="Assistants" entries=${entries} chosen=${id} create=${html`<a class="button" href="#/assistants">New</a>`}>
    <${Editor} key=${saved.id ?? "new"} saved=${saved} models=${models} onSaved=${reload} />
  <//>`;
}
