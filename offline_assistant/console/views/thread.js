// One conversation: what was said, what the engine is doing, and what the user can do next.

import { get, post, remove } from "../api.js";
import { attempt, useLoaded } from "../hooks.js";
import { html, useEffect, useRef, useState } from "../vendor/preact.js";
import { Problem, useDrop } from "../widgets.js";
import { nameOf } from "./assistants.js";
import { Citation } from "./citation.js";
import { Composer, useAttachments } from "./composer.js";
import { Inspector } from "./inspector.js";
import { Item } from "./items.js";
import { isWorking, useThread } from "./use_thread.js";

const ACTIVITY_MS = 400;
const ENDINGS = {
  cancelled: "Stopped.",
  expired: "The run expired while it waited for a function's output.",
  incomplete: "The answer was cut short at the limit of its length.",
};

const Welcome = () => html`<div class="welcome">
  <h1>Ask anything. It stays on this machine.</h1>
  <ul>
    <li><b>Drop a document here</b> and ask about it. Click a citation to see the passage on its page.</li>
    <li><b>Drop a table</b>, and the model writes and runs code on it.</li>
    <li><b><a href="#/assistants">Make an assistant</a></b> with its own instructions, files and functions, and use its id in your code.</li>
    <li><b>Inspect</b>, under any answer, shows what the model really saw.</li>
  </ul>
</div>`;

function Activity({ run }) {
  const { data } = useLoaded(() => get(`threads/${run.thread_id}/runs/${run.id}/activity`), [run.id], () => ACTIVITY_MS);
  const since = useRef(Date.now());
  return html`<div class="activity row">
    <span role="status">${run.status === "cancelling" ? "Stopping" : (data?.text ?? "Working")}…</span>
    ${data?.progress != null && html`<progress value=${data.progress} aria-label="Share of the prompt read" />`}
    <span>${Math.round((Date.now() - since.current) / 1000)} s</span>
  </div>`;
}

function Outputs({ run, follow }) {
  const calls = run.required_action.submit_tool_outputs.tool_calls;
  const form = useRef();
  useEffect(() => form.current.elements[0].focus(), []);
  const submit = attempt(() => {
    const tool_outputs = calls.map((call) => ({ tool_call_id: call.id, output: form.current.elements[call.id].value }));
    return follow(`threads/${run.thread_id}/runs/${run.id}/submit_tool_outputs`, { tool_outputs });
  });
  return html`<form class="card" ref=${form} onSubmit=${submit}>
    <p class="muted">Your program would now run the function. Type what it would return.</p>
    ${calls.map((call) => html`<label>Output of ${call.function.name}<textarea class="mono" rows="2" name=${call.id} /></label>`)}
    <button class="primary">Submit</button>
  </form>`;
}

/** Keeps the end in view as it grows, unless the user has scrolled up. */
function useFollowedEnd() {
  const scroller = useRef();
  useEffect(() => {
    const box = scroller.current;
    let [isAtEnd, top] = [true, 0];
    box.onscroll = () => {
      isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 40 || (isAtEnd && box.scrollTop >= top);
      top = box.scrollTop;
    };
    const observer = new ResizeObserver(() => isAtEnd && box.scrollTo(0, box.scrollHeight));
    observer.observe(box.firstElementChild);
    return () => observer.disconnect();
  }, []);
  return scroller;
}

/** The assistant's tools, and whichever others the thread's attachments need. */
function toolsFor(assistant, messages) {
  const needed = messages.flatMap((message) => message.attachments).flatMap((file) => file.tools.map((tool) => tool.type));
  const lacking = [...new Set(needed)].filter((type) => !assistant.tools.some((tool) => tool.type === type));
  return [...assistant.tools, ...lacking.map((type) => ({ type }))];
}

export function Thread({ id, assistants, onStarted, onDeleted }) {
  const { data, error, written, follow, showEarlier, reload } = useThread(id);
  const { items = [], run, hasEarlier } = data ?? {};
  const [chosenId, setChosenId] = useState();
  const [drawer, setDrawer] = useState();
  const attachments = useAttachments();
  const assistant = [chosenId, run?.assistant_id, localStorage.getItem("assistant"), assistants[0]?.id]
    .map((wanted) => assistants.find((one) => one.id === wanted))
    .find(Boolean);

  async function send(content) {
    const speaker = assistant ?? (await post("assistants", { model: "gpt-local", name: "General assistant" }));
    const message = { role: "user", content, attachments: attachments.forMessage(speaker) };
    const earlier = items.filter((item) => item.message?.role === "user").map((item) => item.message);
    const body = { assistant_id: speaker.id, tools: toolsFor(speaker, [...earlier, message]) };
    if (id) await follow(`threads/${id}/runs`, { ...body, additional_messages: [message] });
    else {
      const thread = await post("threads", { messages: [message] });
      onStarted(thread.id);
      await follow(`threads/${thread.id}/runs`, body);
    }
    attachments.clear();
  }
  const choose = (event) => (setChosenId(event.target.value), localStorage.setItem("assistant", event.target.value));
  const stop = attempt(() => post(`threads/${id}/runs/${run.id}/cancel`).finally(reload));
  const erase = attempt(async () => {
    if (!confirm("Delete this conversation?")) return;
    await remove(`threads/${id}`);
    location.hash = "#/conversations";
    onDeleted();
  });
  const inspect = (runId) => html`<button class="quiet inspect" onClick=${() => setDrawer({ runId })}>Inspect</button>`;
  const isActive = isWorking(run) || run?.status === "requires_action";
  const close = () => setDrawer();

  return html`<div class="thread" ...${useDrop(attachments.add)}>
      <div class="row bar">
        ${assistant && html`<select aria-label="Assistant" value=${assistant.id} onChange=${choose}>
          ${assistants.map((one) => html`<option value=${one.id}>${nameOf(one)}</option>`)}
        </select>`}
        <code class="grow muted wide-only">${id}</code>
        ${id && html`<button class="quiet" onClick=${erase}>Delete</button>`}
      </div>
      <div class="scroller" ref=${useFollowedEnd()}><div class="log">
        ${!id && html`<${Welcome} />`}
        ${hasEarlier && html`<button onClick=${showEarlier}>Show earlier messages</button>`}
        ${items.map((item, at) => [
          html`<${Item} key=${item.id} item=${item} written=${written[item.id]} onCite=${(citation) => setDrawer({ citation })} />`,
          item.run_id && item.run_id !== run?.id && item.run_id !== items[at + 1]?.run_id && inspect(item.run_id),
        ])}
        ${isWorking(run) && html`<${Activity} key=${run.id} run=${run} />`}
        ${run?.status === "requires_action" && html`<${Outputs} key=${items.at(-1)?.id} run=${run} follow=${follow} />`}
        ${ENDINGS[run?.status] && html`<p class="muted">${ENDINGS[run.status]}</p>`}
        <${Problem} text=${error ?? run?.last_error?.message} />
        ${run && inspect(run.id)}
      </div></div>
      <${Composer} threadId=${id} attachments=${attachments} onSend=${send} onStop=${isActive && stop} />
    </div>
    ${drawer?.citation && html`<${Citation} key=${drawer.citation} citation=${drawer.citation} onClose=${close} />`}
    ${drawer?.runId && html`<${Inspector} key=${drawer.runId} threadId=${id} runId=${drawer.runId} onClose=${close} />`}`;
}
