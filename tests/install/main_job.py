"""Uses all three tools and OCR on real weights, and prints what came of it. Run by installed copies of the package."""

import json
import warnings

import pymupdf

import offline_assistant

warnings.simplefilter("ignore")
client = offline_assistant.OpenAI(context=2048)
threads = client.beta.threads


def ask(question, tool, *files, **options):
    file_ids = [client.files.create(file=file, purpose="assistants").id for file in files]
    assistant = client.beta.assistants.create(model="gpt-4", tools=[tool], file_ids=file_ids, temperature=0)
    thread = {"messages": [{"role": "user", "content": question}]}
    run = threads.create_and_run_poll(assistant_id=assistant.id, thread=thread, max_completion_tokens=256, **options)
    assert run.last_error is None, run.last_error
    steps = threads.runs.steps.list(run.id, thread_id=run.thread_id, order="asc").data
    return run, steps[0].step_details.tool_calls[0]


page = pymupdf.open().new_page()
page.insert_text((72, 72), "The east gate shuts at 21:40.", fontsize=16)
run, _ = ask("When does the east gate shut?", {"type": "file_search"}, ("scan.png", page.get_pixmap(dpi=150).tobytes()))
answer = threads.messages.list(run.thread_id).data[0].content[0].text

table = ("parcels.csv", b"parcel,weight\na,19\nb,23\n")
_, cell = ask("What is the total weight?", {"type": "code_interpreter"}, table, tool_choice="required")

parameters = {"type": "object", "properties": {"port": {"enum": ["Brest"]}}, "required": ["port"]}
tide = {"type": "function", "function": {"name": "tide", "parameters": parameters}}
_, call = ask("Tide at Brest?", tide, tool_choice="required", parallel_tool_calls=False)

print(
    json.dumps(
        {
            "package": offline_assistant.__file__,
            "quotes": [note.file_citation.quote for note in answer.annotations],
            "logs": cell.code_interpreter.outputs[0].logs,
            "arguments": call.function.arguments,
        }
    )
)
