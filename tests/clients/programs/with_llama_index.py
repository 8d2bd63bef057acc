from llama_index.agent.openai import OpenAIAssistantAgent
from llama_index.core.tools import FunctionTool
from task import MODEL, QUESTION, tide

# It takes its base URL from OPENAI_BASE_URL alone, which `task` has just checked is set.
agent = OpenAIAssistantAgent.from_new("Tides", "Answer briefly.", tools=[FunctionTool.from_defaults(tide)], model=MODEL)
print(agent.chat(QUESTION))
