// The list of threads, beside the open one.

import { list } from "../api.js";
import { useLoaded } from "../hooks.js";
import { html, useRef, useState } from "../vendor/preact.js";
import { Problem, Split, when } from "../widgets.js";
import { Thread } from "./thread.js";

const PAGE = 50;

export function Conversations({ id }) {
  const [most, setMost] = useState(PAGE);
  const threads = useLoaded(() => list("threads", most), [most]);
  const assistants = useLoaded(() => list("assistants"), []);
  // A new conversation keeps its view, and so its stream, when it gets its id.
  const view = useRef({ id, key: 0 });
  if (view.current.id !== id && view.current.started !== id) view.current = { key: view.current.key + 1 };
  view.current.id = id;
  const onStarted = (threadId) => {
    view.current.started = threadId;
    location.hash = `#/conversations/${threadId}`;
    threads.reload();
    assistants.reload();
  };
  if (!threads.data || !assistants.data) return html`<${Problem} text=${threads.error ?? assistants.error} />`;
  const entries = threads.data.data.map((thread) => ({
    id: thread.id,
    href: `#/conversations/${thread.id}`,
    label: thread.title || "Empty conversation",
    note: when(thread.created_at),
  }));
  return html`<${Split} title="Conversations" entries=${entries} chosen=${id}
    more=${threads.data.has_more && (() => setMost(most + PAGE))}
    create=${html`<a class="button" href="#/conversations">New</a>`}>
    <${Thread} key=${view.current.key} id=${id} assistants=${assistants.data.data} onStarted=${onStarted} onDeleted=${threads.reload} />
  <//>`;
}
