"""The task that every client is given. The base URL is always the test's own server."""

import os

CONNECTION = {"base_url": os.environ["OPENAI_BASE_URL"], "api_key": os.environ["OPENAI_API_KEY"]}
MODEL = "gpt-4o"
QUESTION = "When is high tide at Brest?"
NOTES = b"Brest is a port in Brittany. High tide comes twice a day."
PARAMETERS = {"type": "object", "properties": {"port": {"type": "string"}}, "required": ["port"]}
TOOL = {"type": "function", "function": {"name": "tide", "parameters": PARAMETERS}}


def tide(port: str) -> str:
    """Gives the time of high tide at a port."""
    return f"14:05 at {port}"
