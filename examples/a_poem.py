"""A poem, then a follow-up that depends on it."""

from helpers import ask
from openai import OpenAI

client = OpenAI()
assistant = client.beta.assistants.create(
    name="Poet",
    instructions="You are a poetic assistant who explains programming concepts in verse.",
    model="gpt-4-1106-preview",
)
thread = client.beta.threads.create()
ask(client, assistant.id, thread.id, "Write a four-line poem about recursion.")
ask(client, assistant.id, thread.id, "Which programming concept was that poem about?")
