"""The code interpreter, with a script attached that waits for the keyboard."""

from pathlib import Path

from helpers import ask
from openai import OpenAI

client = OpenAI()
with open(Path(__file__).parent / "files" / "calculator.py", "rb") as script:
    file = client.files.create(file=script, purpose="assistants")
assistant = client.beta.assistants.create(
    name="Math Tutor",
    instructions="You are a personal math tutor. Write and run code to answer math questions.",
    model="gpt-4-1106-preview",
    tools=[{"type": "code_interpreter"}],
    file_ids=[file.id],
)
thread = client.beta.threads.create()
ask(client, assistant.id, thread.id, "I need to solve the equation `3x + 11 = 14`. Can you help me?")
