// Stored files, how far each store has indexed them, and what a search finds.

import { download, get, list, post, remove, upload } from "../api.js";
import { attempt, useLoaded } from "../hooks.js";
import { html, useState } from "../vendor/preact.js";
import { FilePicker, Passages, Problem, Split, count, size, useDrop, when } from "../widgets.js";
import { nameOf } from "./assistants.js";

const PAGE = 100;
const POLL_MS = 700;

function Indexing({ entry }) {
  if (entry.status === "failed") return html`<span class="bad">${entry.last_error.message}</span>`;
  if (entry.status === "completed") return html`<span class="good">Indexed</span>`;
  if (entry.status === "cancelled") return "Cancelled";
  return html`<progress value=${entry.progress} aria-label="Indexed so far" /> ${entry.progress ? `${Math.round(entry.progress * 100)}%` : "Reading"}`;
}

function FileTable({ rows, heading, verb, onRemove, more }) {
  return html`<table>
      <thead><tr><th>Name</th><th>Size</th><th>${heading}</th><td /></tr></thead>
      <tbody>${rows.map(
        ([file, cell]) => html`<tr key=${file.id}>
          <td><button class="link" title="Download" onClick=${attempt(() => download(file.id))}>${file.filename}</button></td>
          <td class="figure">${size(file.bytes)}</td>
          <td>${cell}</td>
          <td class="end"><button class="quiet" aria-label=${`${verb} ${file.filename}`} onClick=${attempt(() => onRemove(file))}>${verb}</button></td>
        </tr>`,
      )}</tbody>
    </table>
    ${more && html`<p><button onClick=${more}>Show more</button></p>`}`;
}

function Search({ storeId }) {
  const [found, setFound] = useState();
  const search = attempt(async (event) => {
    setFound({ note: "Searching…" });
    const started = performance.now();
    const query = event.target.elements.query.value;
    const { data } = await post(`vector_stores/${storeId}/search`, { query }).finally(() => setFound());
    setFound({ hits: data, note: `${count(data.length, "passage")} in ${Math.round(performance.now() - started)} ms` });
  });
  return html`<form class="row" role="search" onSubmit=${search}>
      <input class="grow" type="search" name="query" required aria-label="Search" placeholder="See what retrieval would find for a question" />
      <button class="primary">Search</button>
    </form>
    <p class="muted" role="status">${found?.note}</p>
    ${found?.hits && html`<${Passages} hits=${found.hits} />`}`;
}

function Store({ store, title, files, onChanged }) {
  const [most, setMost] = useState(PAGE);
  const [uploading, setUploading] = useState();
  const path = `vector_stores/${store.id}`;
  const load = () => Promise.all([list(`${path}/files`, most), get(path)]);
  const { data, error, reload } = useLoaded(load, [most], ([, now]) => now.status === "in_progress" && POLL_MS);
  const [entries, { file_counts: counts }] = data ?? [{ data: [] }, store];
  const add = attempt(async (chosen) => {
    try {
      for (const file of chosen) {
        setUploading(file.name);
        await post(`${path}/files`, { file_id: (await upload(file)).id });
      }
    } finally {
      setUploading();
      await Promise.all([onChanged(), reload()]);
    }
  });
  const byId = new Map(files.map((file) => [file.id, file]));
  const rows = entries.data.map((entry) => [byId.get(entry.id) ?? { id: entry.id, filename: entry.id, bytes: 0 }, html`<${Indexing} entry=${entry} />`]);
  const takeOut = (file) => remove(`${path}/files/${file.id}`).then(() => (onChanged(), reload()));
  return html`<div class="page" tabindex="-1" ...${useDrop(add)}>
    <div class="row"><h1 class="grow">${title}</h1><${FilePicker} onFiles=${add}>Add files<//></div>
    <p class="muted"><code>${store.id}</code> · ${uploading ? `Uploading ${uploading}…` : `${counts.completed} of ${count(counts.total, "file")} indexed`}${counts.failed ? `, ${counts.failed} failed` : ""}</p>
    <${Problem} text=${error} />
    <${FileTable} rows=${rows} heading="Index" verb="Remove" onRemove=${takeOut} more=${entries.has_more && (() => setMost(most + PAGE))} />
    <h2>Search</h2>
    <${Search} storeId=${store.id} />
  </div>`;
}

function AllFiles({ files, onChanged }) {
  const [most, setMost] = useState(PAGE);
  const erase = (file) => confirm(`Delete ${file.filename} from every assistant and conversation?`) && remove(`files/${file.id}`).then(onChanged);
  return html`<div class="page" tabindex="-1">
    <h1>All files</h1>
    <p class="muted">Files are searched in stores. An assistant or a conversation with files has one of its own: open it to follow the indexing, or to try a search.</p>
    ${files.length
      ? html`<${FileTable} rows=${files.slice(0, most).map((file) => [file, when(file.created_at)])} heading="Added" verb="Delete"
          onRemove=${erase} more=${files.length > most && (() => setMost(most + PAGE))} />`
      : html`<p>There are no files yet. Add some to an assistant, a conversation or a new store.</p>`}
  </div>`;
}

export function Files({ id }) {
  const [most, setMost] = useState(PAGE);
  const load = () => Promise.all([get("files"), list("vector_stores", most), list("assistants"), list("threads", PAGE)]);
  const { data, error, reload } = useLoaded(load, [most]);
  if (!data) return html`<${Problem} text=${error} />`;
  const [files, stores, assistants, threads] = data.map((page) => page.data);
  const titleOf = (store) => {
    const uses = (owner) => owner.tool_resources.file_search.vector_store_ids.includes(store.id);
    const assistant = assistants.find(uses);
    return store.name || (assistant && nameOf(assistant)) || threads.find(uses)?.title || "Unnamed store";
  };
  const create = attempt(async () => {
    const name = prompt("The new store's name");
    if (name === null) return;
    const store = await post("vector_stores", { name });
    await reload();
    location.hash = `#/files/${store.id}`;
  });
  const store = stores.find((one) => one.id === id);
  const entries = [
    { id: "", href: "#/files", label: "All files", note: count(files.length, "file") },
    ...stores.map((one) => ({ id: one.id, href: `#/files/${one.id}`, label: titleOf(one), note: count(one.file_counts.total, "file") })),
  ];
  return html`<${Split} title="Stores" entries=${entries} chosen=${id} create=${html`<button onClick=${create}>New</button>`}
    more=${data[1].has_more && (() => setMost(most + PAGE))}>
    ${store
      ? html`<${Store} key=${id} store=${store} title=${titleOf(store)} files=${files} onChanged=${reload} />`
      : html`<${AllFiles} files=${files} onChanged=${reload} />`}
  <//>`;
}
