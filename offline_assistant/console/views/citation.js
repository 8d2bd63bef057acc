// A citation's quote, on its PDF page or among the text around it.

import { download, post } from "../api.js";
import { attempt, useLoaded } from "../hooks.js";
import { html, useEffect, useRef } from "../vendor/preact.js";
import { Drawer, Problem } from "../widgets.js";

function place([left, top, right, bottom]) {
  const shares = { left, top, width: right - left, height: bottom - top };
  return Object.fromEntries(Object.entries(shares).map(([side, share]) => [side, `${share * 100}%`]));
}

export function Citation({ citation: { file_id, filename, page, quote }, onClose }) {
  const locate = async () => {
    if (!quote) throw new Error("This file has been deleted.");
    return post(`files/${file_id}/locate`, { quote, page });
  };
  const { data, error } = useLoaded(locate, []);
  const body = useRef();
  const reveal = () => body.current.querySelector("mark")?.scrollIntoView({ block: "center" });
  useEffect(() => void reveal(), [data]);
  return html`<${Drawer} title=${page ? `${filename}, page ${page}` : filename} onClose=${onClose}>
    <${Problem} text=${error} />
    <div ref=${body}>
      ${!data && !error && html`<p class="muted">Opening…</p>`}
      ${data && !data.boxes.length && html`<p class="verbatim">${data.before}<mark>${quote}</mark>${data.after}</p>`}
      ${data?.image && html`<div class="sheet">
        <img alt=${`Page ${page}, which says: ${quote}`} src=${`data:image/png;base64,${data.image}`} onLoad=${reveal} />
        ${data.boxes.map((box) => html`<mark style=${place(box)} />`)}
      </div>`}
    </div>
    ${data?.boxes.length > 0 && html`<blockquote class="verbatim">${quote}</blockquote>`}
    ${data && html`<p><button onClick=${attempt(() => download(file_id))}>Download the file</button></p>`}
  <//>`;
}
