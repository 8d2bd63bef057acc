"""Makes the assistant that f_use_assistant.py names, under the id that the hosted dashboard once gave it."""

from openai import OpenAI

assistant = OpenAI().beta.assistants.create(
    name="Shop",
    instructions="You answer for Blue Kettle Books. The shop opens at 9:30 and closes at 18:00.",
    model="gpt-3.5-turbo-1106",
    extra_body={"id": "asst_Qk7Lm2Xw9RbT4nVc8YsD1fGh"},
)
print(f"made: {assistant.id}")
