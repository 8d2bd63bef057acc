"""A cited answer from a long PDF. Usage: b_pdf_question.py FILE.pdf QUESTION"""

import sys

from helpers import ask
from openai import OpenAI

path, question = sys.argv[1:]
client = OpenAI()
with open(path, "rb") as pdf:
    file = client.files.create(file=pdf, purpose="assistants")
assistant = client.beta.assistants.create(
    instructions="You are a support agent. Use your knowledge base to answer.",
    model="gpt-4-1106-preview",
    tools=[{"type": "retrieval"}],
    file_ids=[file.id],
)
ask(client, assistant.id, client.beta.threads.create().id, question, file_ids=[file.id])
