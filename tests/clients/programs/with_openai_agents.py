from agents import Agent, Runner, function_tool, set_default_openai_client, set_tracing_disabled
from openai import AsyncOpenAI
from task import CONNECTION, MODEL, QUESTION, tide

set_tracing_disabled(True)
set_default_openai_client(AsyncOpenAI(**CONNECTION), use_for_tracing=False)
agent = Agent(name="Tides", instructions="Answer briefly.", tools=[function_tool(tide)], model=MODEL)
print(Runner.run_sync(agent, QUESTION).final_output)
