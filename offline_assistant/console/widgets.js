// Small parts that several views use.

import { contentUrl } from "./api.js";
import { attempt, useLoaded } from "./hooks.js";
import { html, useEffect, useRef, useState } from "./vendor/preact.js";

export const when = (seconds) => new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

export function size(bytes) {
  const step = Math.min(3, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${+(bytes / 1000 ** step).toPrecision(3)} ${["B", "kB", "MB", "GB"][step]}`;
}

export const Problem = ({ text }) => text && html`<p class="problem" role="alert">${text}</p>`;

export function Copy({ text, children }) {
  const [isCopied, setCopied] = useState(false);
  const copy = attempt(async () => {
    if (!navigator.clipboard) throw new Error("The browser allows copying only over HTTPS. Select the text instead.");
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  });
  return html`<button type="button" onClick=${copy}>${isCopied ? "Copied" : children}</button>`;
}

export function FilePicker({ onFiles, children }) {
  const input = useRef();
  const chosen = (event) => {
    onFiles([...event.target.files]);
    event.target.value = "";
  };
  return html`<button type="button" onClick=${() => input.current.click()}>${children}</button>
    <input ref=${input} type="file" multiple hidden onChange=${chosen} />`;
}

/** Properties that make an element take dropped files. */
export function useDrop(onFiles) {
  const [isOver, setOver] = useState(false);
  const over = (now) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    setOver(now);
    if (event.type === "drop") onFiles([...event.dataTransfer.files]);
  };
  return { "data-drop": isOver ? "over" : "", onDragOver: over(true), onDragLeave: over(false), onDrop: over(false) };
}

export const Chip = ({ label, onRemove }) => html`<span class="chip">
  <span>${label}</span>
  ${onRemove && html`<button type="button" aria-label=${`Remove ${label}`} onClick=${onRemove}>×</button>`}
</span>`;

export function Chart({ fileId }) {
  const { data, error } = useLoaded(() => contentUrl(fileId, "image/png"), [fileId]);
  useEffect(() => () => data && URL.revokeObjectURL(data), [data]);
  return error ? html`<p class="muted">The chart was deleted.</p>` : data && html`<img class="chart" alt="Chart" src=${data} />`;
}

export const Passages = ({ hits }) => html`<ol class="passages">
  ${hits.map(
    (hit) => html`<li>
      <div class="row">
        <b class="grow">${hit.file_name ?? hit.filename}${hit.page ? `, page ${hit.page}` : ""}</b>
        <meter value=${hit.score} aria-label="Score" /><span class="muted">${hit.score.toFixed(2)}</span>
      </div>
      <p class="verbatim">${hit.content[0].text}</p>
    </li>`,
  )}
</ol>`;

/** A list beside its chosen entry. In a narrow window the list folds away. */
export function Split({ title, create, entries, chosen, more, children }) {
  const [isOpen, setOpen] = useState(false);
  return html`<div class="split">
    <aside class=${isOpen ? "open" : ""}>
      <div class="row">
        <h2 class="grow wide-only">${title}</h2>
        <button class="narrow-only grow" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>${title} ▾</button>
        ${create}
      </div>
      <nav aria-label=${title} onClick=${(event) => event.target.closest("a") && setOpen(false)}>
        ${entries.map(
          (entry) => html`<a key=${entry.id} href=${entry.href} aria-current=${entry.id === chosen ? "page" : null}>
            <span>${entry.label}</span><small>${entry.note}</small>
          </a>`,
        )}
        ${more && html`<button onClick=${more}>Show more</button>`}
      </nav>
    </aside>
    ${children}
  </div>`;
}

export function Drawer({ title, onClose, children }) {
  const panel = useRef();
  useEffect(() => {
    const opener = document.activeElement;
    panel.current.focus();
    return () => opener?.focus();
  }, []);
  return html`<section class="drawer" role="dialog" aria-label=${title} tabindex="-1" ref=${panel}
    onKeyDown=${(event) => event.key === "Escape" && onClose()}>
    <div class="row"><h2 class="grow">${title}</h2><button onClick=${onClose}>Close</button></div>
    ${children}
  </section>`;
}
