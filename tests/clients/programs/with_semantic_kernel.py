import asyncio

import task
from openai import AsyncOpenAI
from semantic_kernel.agents import OpenAIAssistantAgent
from semantic_kernel.functions import kernel_function


class Sea:
    @kernel_function
    def tide(self, port: str) -> str:
        return task.tide(port)


async def main():
    client = AsyncOpenAI(**task.CONNECTION)
    definition = await client.beta.assistants.create(model=task.MODEL, name="Tides")
    agent = OpenAIAssistantAgent(client=client, definition=definition, plugins=[Sea()])
    response = await agent.get_response(messages=task.QUESTION)
    print(response.content)
    await response.thread.delete()


asyncio.run(main())
