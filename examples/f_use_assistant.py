"""Uses an assistant made earlier, by a hard-coded id and with a hard-coded key."""

from helpers import ask
from openai import OpenAI

ASSISTANT_ID = "asst_Qk7Lm2Xw9RbT4nVc8YsD1fGh"

client = OpenAI(api_key="sk-a-key-from-2023")
ask(client, ASSISTANT_ID, client.beta.threads.create().id, "When does the shop open?")
