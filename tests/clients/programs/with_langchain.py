from importlib import import_module
from importlib.util import find_spec

from langchain_core.tools import tool
from openai import OpenAI
from task import CONNECTION, MODEL, QUESTION, tide

agents = import_module("langchain_classic.agents" if find_spec("langchain_classic") else "langchain.agents")
runnable = import_module(f"{agents.__name__}.openai_assistant").OpenAIAssistantRunnable
tools = [tool(tide)]
agent = runnable.create_assistant("Tides", "Answer briefly.", tools, MODEL, client=OpenAI(**CONNECTION), as_agent=True)
print(agents.AgentExecutor(agent=agent, tools=tools).invoke({"content": QUESTION})["output"])
