// The message box, and the files that wait to go with the next message.

import { remove, upload } from "../api.js";
import { attempt } from "../hooks.js";
import { html, useEffect, useRef, useState } from "../vendor/preact.js";
import { Chip, FilePicker } from "../widgets.js";

const TABLE = /\.(csv|tsv|xlsx|xlsm)$/i;
// Browsers give this code to a key that an input method has taken; Safari sets no `isComposing` on the last one.
const INPUT_METHOD_KEY = 229;
const drafts = new Map();

export function useAttachments() {
  const [files, setFiles] = useState([]);
  const without = (file) => setFiles((all) => all.filter((other) => other !== file));
  async function addOne(source) {
    const file = { name: source.name };
    setFiles((all) => [...all, file]);
    try {
      file.id = (await upload(source)).id;
      setFiles((all) => [...all]);
    } catch (error) {
      without(file);
      throw new Error(`${file.name} was not attached. ${error.message}`);
    }
  }
  return {
    files,
    add: attempt((sources) => Promise.all(sources.map(addOne))),
    discard: attempt((file) => (without(file), remove(`files/${file.id}`))),
    clear: () => setFiles([]),
    forMessage: (assistant) =>
      files.map((file) => {
        const isForCode = TABLE.test(file.name) || assistant.tools.some((tool) => tool.type === "code_interpreter");
        return { file_id: file.id, tools: [{ type: "file_search" }, ...(isForCode ? [{ type: "code_interpreter" }] : [])] };
      }),
  };
}

export function Composer({ threadId, attachments, onSend, onStop }) {
  const [text, setText] = useState(drafts.get(threadId) ?? "");
  const [isSending, setSending] = useState(false);
  const box = useRef();
  useEffect(() => box.current.focus(), []);
  const write = (value) => setText(drafts.set(threadId, value).get(threadId));
  const canSend = text.trim() && !isSending && !onStop && attachments.files.every((file) => file.id);
  const send = attempt(async () => {
    if (!canSend) return;
    setSending(true);
    await onSend(text).finally(() => setSending(false));
    write("");
  });
  function onKeyDown(event) {
    if (event.isComposing || event.keyCode === INPUT_METHOD_KEY) return;
    if (event.key === "Escape" && onStop) onStop();
    if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      send();
    }
  }
  return html`<form class="composer" onSubmit=${send}>
    <textarea ref=${box} rows="2" aria-label="Message" placeholder="Write a message. Shift+Enter starts a new line."
      value=${text} onInput=${(event) => write(event.target.value)} onKeyDown=${onKeyDown} />
    <div class="row">
      <${FilePicker} onFiles=${attachments.add}>Attach<//>
      ${attachments.files.map(
        (file) => html`<${Chip} label=${file.id ? file.name : `Uploading ${file.name}…`} onRemove=${file.id && (() => attachments.discard(file))} />`,
      )}
      <span class="grow" />
      ${onStop ? html`<button type="button" onClick=${onStop}>Stop</button>` : html`<button class="primary" disabled=${!canSend}>Send</button>`}
    </div>
  </form>`;
}
