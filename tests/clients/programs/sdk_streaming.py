import json

from openai import OpenAI
from task import CONNECTION, MODEL, QUESTION, TOOL, tide

client = OpenAI(**CONNECTION)
threads = client.beta.threads
assistant = client.beta.assistants.create(model=MODEL, tools=[TOOL])
thread = threads.create(messages=[{"role": "user", "content": QUESTION}])
with threads.runs.stream(thread_id=thread.id, assistant_id=assistant.id) as stream:
    run = stream.get_final_run()
[call] = run.required_action.submit_tool_outputs.tool_calls
outputs = [{"tool_call_id": call.id, "output": tide(**json.loads(call.function.arguments))}]
with threads.runs.submit_tool_outputs_stream(run_id=run.id, thread_id=thread.id, tool_outputs=outputs) as stream:
    print("".join(stream.text_deltas))
assert threads.runs.poll(run.id, thread.id).status == "completed"
