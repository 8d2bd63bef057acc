"""What the Assistants examples share, written as in November 2023: a polling loop, and printing."""

import json
import time


def ask(client, assistant_id, thread_id, question, functions=None, file_ids=()):
    """Post a question, run the assistant, call its functions, and return the finished run."""
    print(f"user: {question}")
    client.beta.threads.messages.create(thread_id=thread_id, role="user", content=question, file_ids=list(file_ids))
    run = client.beta.threads.runs.create(thread_id=thread_id, assistant_id=assistant_id)
    while run.status in ("queued", "in_progress", "requires_action"):
        if run.status == "requires_action":
            outputs = [call_function(call, functions) for call in run.required_action.submit_tool_outputs.tool_calls]
            client.beta.threads.runs.submit_tool_outputs(thread_id=thread_id, run_id=run.id, tool_outputs=outputs)
        time.sleep(0.1)
        run = client.beta.threads.runs.retrieve(thread_id=thread_id, run_id=run.id)
    if run.status != "completed":
        raise SystemExit(f"The run ended as {run.status}: {run.last_error}")
    show_code(client, run)
    show_answer(client, run)
    return run


def call_function(call, functions):
    arguments = json.loads(call.function.arguments)
    print(f"call: {call.function.name} {json.dumps(arguments, ensure_ascii=False)}")
    return {"tool_call_id": call.id, "output": functions[call.function.name](**arguments)}


def show_code(client, run):
    for step in client.beta.threads.runs.steps.list(thread_id=run.thread_id, run_id=run.id, order="asc"):
        for call in step.step_details.tool_calls if step.type == "tool_calls" else []:
            if call.type == "code_interpreter":
                print(f"code: {call.code_interpreter.input}")
                for output in call.code_interpreter.outputs:
                    print(f"logs: {output.logs}" if output.type == "logs" else f"image: {output.image.file_id}")


def show_answer(client, run):
    for text in answer_texts(client, run):
        print(f"assistant: {text.value}")
        for note in text.annotations:
            if note.type == "file_citation":
                source = client.files.retrieve(note.file_citation.file_id)
                print(f"source: {note.text} {source.filename}: {note.file_citation.quote}")


def answer_texts(client, run):
    messages = client.beta.threads.messages.list(thread_id=run.thread_id, order="asc")
    return [part.text for m in messages if m.run_id == run.id for part in m.content if part.type == "text"]


def function(name, description, **parameters):
    """A tool whose parameters are all required strings."""
    properties = {key: {"type": "string", "description": text} for key, text in parameters.items()}
    schema = {"type": "object", "properties": properties, "required": list(parameters)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}
