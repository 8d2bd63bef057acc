"""Writes a data folder that holds every kind of record, and what the API shows of it.

For a new format: python -m tests.store.stored_folder tests/store/format_N. Never write an existing one again.
"""

import json
import sys
import tempfile
import warnings
from pathlib import Path

from offline_assistant.errors import ProductError
from offline_assistant.upkeep.backup import back_up
from tests.support.documents import pdf
from tests.support.scripted import ScriptedModel, WordEmbedder
from tests.support.stage import Stage, function, wait_for


def fill(stage, model):
    """Returns the paths that show all of it."""
    client, tide = stage.client, function("tide", "High tide at a port", strict=True, port="string")
    sizes = {"type": "static", "static": {"max_chunk_size_tokens": 100, "chunk_overlap_tokens": 10}}
    files = {"案内.txt": "駐輪場は北口です。", "cut.pdf": b"%PDF-1"}
    store = stage.store_with(files, attributes={"year": 2024, "open": True}, chunking_strategy=sizes)
    file_ids = [
        stage.upload("guide.pdf", pdf("Welcome.", "The east gate shuts at 21:40.")),
        stage.upload("t.csv", "n\n1\n2\n"),
    ]
    options = {"name": "門番", "instructions": "Be brief.", "metadata": {"site": "north"}, "temperature": 0.5}
    assistant = stage.assistant("file_search", "code_interpreter", tide, file_ids=file_ids, **options)

    model.say("The east gate shuts at 21:40.").call(("tide", {"port": "Brest"})).say("At 14:05.")
    model.run_code("df.to_csv('out.csv'); plt.figure(figsize=(1, 1)); df.n.plot(); df.n.sum()").say("It is 3.")
    thread = stage.ask(assistant, "When does the east gate shut?").thread_id
    stage.submit(stage.ask(assistant, "Tide at Brest?", thread), "14:05")
    stage.ask(assistant, "Add it up.", thread)
    model.play(ProductError("The model failed.")).call(("tide", {"port": "Cork"}))
    stage.ask(assistant, "Fail.", thread)
    stage.ask(assistant, "Tide at Cork?", thread)

    conversation = client.conversations.create(metadata={"topic": "tides"}).id
    first = client.responses.create(input="Hello", conversation=conversation).id
    chained = client.responses.create(input="Next", previous_response_id=client.responses.create(input="One").id).id

    paths = ["/files", "/assistants", "/threads", "/vector_stores", f"/threads/{thread}/messages"]
    paths += [f"/threads/{thread}/runs", f"/conversations/{conversation}", f"/conversations/{conversation}/items"]
    paths += [f"/threads/{thread}/runs/{run.id}/steps" for run in client.beta.threads.runs.list(thread)]
    paths += [f"/vector_stores/{each.id}/files" for each in client.vector_stores.list()]
    paths += [f"/vector_stores/{store}/file_batches/{batch.id}" for batch in stage.engine.store.batches.all()]
    return [*paths, f"/responses/{first}", f"/responses/{chained}", f"/responses/{chained}/input_items"]


def write(target):
    with tempfile.TemporaryDirectory() as scratch:
        stage = Stage(Path(scratch), model=(model := ScriptedModel()), embedder=WordEmbedder())
        paths = fill(stage, model)
        wait_for(lambda: not stage.engine.store.store_files.find(status="in_progress"))
        shown = {path: stage.http.get(path).raise_for_status().json() for path in paths}
        back_up(stage.folder, target / "data")
        (target / "shown.json").write_text(json.dumps({"at": stage.engine.store.now(), "paths": shown}), "utf-8")
        stage.close()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    write(Path(sys.argv[1]).absolute())
