// A thread's items and its last run, kept current from a stream or, for a run started elsewhere, by polling.

import { get, list, stream } from "../api.js";
import { notify, useLoaded } from "../hooks.js";
import { useEffect, useRef, useState } from "../vendor/preact.js";

const PAGE = 60;
const POLL_MS = 1000;
// Drawing takes cores from the model, so text is shown this often rather than at every token.
const DRAW_MS = 60;

export const isWorking = (run) => ["queued", "in_progress", "cancelling"].includes(run?.status);

function applyDelta(written, name, { delta }) {
  if (name === "run.step.delta") written.code += delta.step_details.tool_calls[0].code_interpreter?.input ?? "";
  for (const { text } of delta.content ?? []) {
    written.value += text?.value ?? "";
    written.annotations.push(...(text?.annotations ?? []));
  }
}

export function useThread(id) {
  const [most, setMost] = useState(PAGE);
  const [, redraw] = useState();
  const live = useRef({ written: {}, leave: new AbortController() }).current;
  const load = async () => {
    if (!id) return { items: [] };
    const runs = await get(`threads/${id}/runs?limit=1`);
    const items = await list(`threads/${id}/items`, most);
    return { items: items.data.reverse(), hasEarlier: items.has_more, run: runs.data[0] };
  };
  const loaded = useLoaded(load, [id, most], (data) => isWorking(data.run) && POLL_MS);
  useEffect(() => () => live.leave.abort(), []);

  async function read(events) {
    let timer;
    let written;
    try {
      for await (const [name, data] of events) {
        if (name === "run.step.created") {
          written = { value: "", annotations: [], code: "" };
          if (data.type === "message_creation") live.written[data.step_details.message_creation.message_id] = written;
        }
        if (name.endsWith(".delta")) {
          const call = data.delta.step_details?.tool_calls[0];
          if (call?.id) live.written[call.id] = written;
          applyDelta(written, name, data);
          timer ??= setTimeout(() => redraw({}, (timer = undefined)), DRAW_MS);
        } else if (!/^(run\.step|message)\.in_progress$/.test(name)) loaded.reload();
      }
    } catch {
      if (!live.leave.signal.aborted) notify("The connection was lost. The run goes on, and its answer will appear here.");
    }
  }

  return {
    ...loaded,
    /** What has streamed in so far, by item id. */
    written: live.written,
    showEarlier: () => setMost(most + PAGE),
    /** Resolves once the request is accepted. */
    follow: async (path, body) => void read(await stream(path, body, live.leave.signal)),
  };
}
