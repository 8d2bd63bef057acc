"""One assistant with all three tools, and files with Japanese names. With --english, it is all in English."""

import sys
from pathlib import Path

from helpers import answer_texts, ask, function
from openai import OpenAI

if "--english" in sys.argv:
    files = {"物語 あらすじ.txt": "story_en.txt", "登場人物 一覧.csv": "cast_en.csv"}
    questions = [
        "Where does Hana hide the lighthouse key?",
        "Book a ticket for the play on Friday.",
        "Save the name and age columns of the cast list as characters.csv, so that I can download it.",
        "Show the first five rows of characters.csv.",
    ]
else:
    files = {"物語 あらすじ.txt": "story_ja.txt", "登場人物 一覧.csv": "cast_ja.csv"}
    questions = [
        "ハナは灯台の鍵をどこに隠しますか。",
        "金曜日の公演のチケットを予約してください。",
        "登場人物の名前と年齢の列を characters.csv に保存して、ダウンロードできるようにしてください。",
        "characters.csv の最初の5行を表示してください。",
    ]

client = OpenAI()
folder = Path(__file__).parent / "files"
file_ids = [
    client.files.create(file=(name, (folder / source).read_bytes()), purpose="assistants").id
    for name, source in files.items()
]
assistant = client.beta.assistants.create(
    instructions="You help visitors of a theatre.",
    model="gpt-4-1106-preview",
    tools=[
        {"type": "retrieval"},
        {"type": "code_interpreter"},
        function("book_ticket", "Book a ticket for the play", day="The day of the week"),
    ],
    file_ids=file_ids,
)
thread = client.beta.threads.create()
for question in questions:
    run = ask(client, assistant.id, thread.id, question, {"book_ticket": lambda day: f"Booked seat C12 for {day}."})
    for note in (note for text in answer_texts(client, run) for note in text.annotations):
        if note.type == "file_path":
            name = Path(client.files.retrieve(note.file_path.file_id).filename).name
            Path(name).write_bytes(client.files.content(note.file_path.file_id).read())
            print(f"downloaded: {name}")
