import json
import time

from openai import OpenAI
from task import CONNECTION, MODEL, NOTES, QUESTION, TOOL, tide

client = OpenAI(**CONNECTION)
threads = client.beta.threads
file = client.files.create(file=("notes.txt", NOTES), purpose="assistants")
assert client.files.retrieve_content(client.files.wait_for_processing(file.id).id) == NOTES.decode()
assistant = client.beta.assistants.create(model=MODEL, tools=[TOOL, {"type": "retrieval"}], file_ids=[file.id])
run = threads.create_and_run(assistant_id=assistant.id, thread={"messages": [{"role": "user", "content": QUESTION}]})
while run.status != "completed":
    time.sleep(0.01)
    run = threads.runs.retrieve(run.id, thread_id=run.thread_id)
    if run.status == "requires_action":
        [call] = run.required_action.submit_tool_outputs.tool_calls
        outputs = [{"tool_call_id": call.id, "output": tide(**json.loads(call.function.arguments))}]
        threads.runs.submit_tool_outputs(run.id, thread_id=run.thread_id, tool_outputs=outputs)
for message in threads.messages.list(run.thread_id, limit=1):
    print(message.content[0].text.value)
