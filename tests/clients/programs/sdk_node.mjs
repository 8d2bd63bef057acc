import OpenAI from "openai";

const client = new OpenAI({ baseURL: process.env.OPENAI_BASE_URL, apiKey: process.env.OPENAI_API_KEY });
const model = "gpt-4o";
const messages = [{ role: "user", content: "When is high tide at Brest?" }];
const parameters = { type: "object", properties: { port: { type: "string" } }, required: ["port"] };
const tide = (text) => `14:05 at ${JSON.parse(text).port}`;
const threads = client.beta.threads;

const file = await client.files.create({ file: new File(["High tide is at 14:05."], "notes.txt"), purpose: "assistants" });
const store = await client.vectorStores.create({});
await client.vectorStores.fileBatches.createAndPoll(store.id, { file_ids: [file.id] });
const assistant = await client.beta.assistants.create({
  model,
  tools: [{ type: "function", function: { name: "tide", parameters } }, { type: "file_search" }],
  tool_resources: { file_search: { vector_store_ids: [store.id] } },
});
const run = await threads.createAndRunStream({ assistant_id: assistant.id, thread: { messages } }).finalRun();
const tool_outputs = run.required_action.submit_tool_outputs.tool_calls.map((call) => ({
  tool_call_id: call.id,
  output: tide(call.function.arguments),
}));
const [message] = await threads.runs.submitToolOutputsStream(run.id, { thread_id: run.thread_id, tool_outputs }).finalMessages();
if (message.content[0].text.annotations[0].file_citation.file_id !== file.id) throw new Error("no citation");
console.log(message.content[0].text.value);

const runnable = { type: "function", function: { name: "tide", parameters, function: tide } };
console.log(await client.chat.completions.runTools({ model, messages, tools: [runnable], stream: true }).finalContent());

const tools = [{ type: "function", name: "tide", parameters }];
const first = await client.responses.stream({ model, input: messages, tools }).finalResponse();
const input = first.output.map((call) => ({ type: "function_call_output", call_id: call.call_id, output: tide(call.arguments) }));
const second = await client.responses.stream({ model, input, tools, previous_response_id: first.id }).finalResponse();
console.log(second.output[0].content[0].text);
