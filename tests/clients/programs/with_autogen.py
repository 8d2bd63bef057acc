import asyncio
from pathlib import Path

from autogen_agentchat.messages import TextMessage
from autogen_core import CancellationToken
from autogen_ext.agents.openai import OpenAIAssistantAgent
from openai import AsyncOpenAI
from task import CONNECTION, MODEL, NOTES, QUESTION, tide


async def main():
    token, client = CancellationToken(), AsyncOpenAI(**CONNECTION)
    agent = OpenAIAssistantAgent("tides", "Tides", client, MODEL, "Answer briefly.", tools=[tide, "file_search"])
    Path("notes.txt").write_bytes(NOTES)
    await agent.on_upload_for_file_search("notes.txt", token)
    response = await agent.on_messages([TextMessage(source="user", content=QUESTION)], token)
    print(response.chat_message.content)
    await agent.on_reset(token)
    await agent.delete_uploaded_files(token)
    await agent.delete_vector_store(token)
    await agent.delete_assistant(token)


asyncio.run(main())
