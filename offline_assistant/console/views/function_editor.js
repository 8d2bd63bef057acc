// One function's definition, checked by the engine as it is typed.

import { post } from "../api.js";
import { html, useEffect, useState } from "../vendor/preact.js";

const PAUSE_MS = 200;
const city = { type: "string", description: "The city's name" };
const parameters = { type: "object", properties: { city }, required: ["city"] };
export const NEW_FUNCTION = JSON.stringify({ name: "get_weather", description: "Get the weather in a city", parameters }, null, 2);

export function parseFunction(text) {
  try {
    const parsed = JSON.parse(text);
    return parsed?.function ? parsed : { type: "function", function: parsed };
  } catch (error) {
    throw new Error(`A function is not valid JSON: ${error.message}`);
  }
}

export function FunctionEditor({ text, number, onChange, onRemove }) {
  const [verdict, setVerdict] = useState({});
  useEffect(() => {
    let isCurrent = true;
    const timer = setTimeout(async () => {
      let problem;
      try {
        await post("tools/check", { tools: [parseFunction(text)] });
      } catch (error) {
        problem = error.message.replaceAll("tools[0].function.", "");
      }
      if (isCurrent) setVerdict({ problem, text: problem ?? "The schema is valid." });
    }, PAUSE_MS);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [text]);
  return html`<div class="function">
    <textarea class="mono" spellcheck=${false} aria-label=${`Function ${number}`} aria-invalid=${Boolean(verdict.problem)}
      rows=${Math.min(20, text.split("\n").length)} value=${text} onInput=${(event) => onChange(event.target.value)} />
    <div class="row">
      <span class=${`grow ${verdict.problem ? "bad" : "good"}`} role="status">${verdict.text}</span>
      <button type="button" onClick=${onRemove}>Remove</button>
    </div>
  </div>`;
}
