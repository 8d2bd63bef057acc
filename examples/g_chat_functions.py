"""Chat completions: legacy `functions` over two turns, then three parallel `tools` calls."""

import json

from helpers import function
from openai import OpenAI

client = OpenAI()
tool = function("get_current_weather", "Get the current weather in a given location", location="The city")
TEMPERATURES = {"boston": 8, "tokyo": 10, "san francisco": 17, "paris": 22}


def weather(call):
    print(f"call: {call.name} {call.arguments}")
    location = json.loads(call.arguments)["location"]
    temperature = next((value for city, value in TEMPERATURES.items() if city in location.lower()), "unknown")
    return json.dumps({"location": location, "temperature": temperature, "unit": "celsius"})


def complete(messages, **options):
    return client.chat.completions.create(model="gpt-3.5-turbo-1106", messages=messages, **options).choices[0].message


messages = [{"role": "user", "content": "What's the weather like in Boston?"}]
reply = complete(messages, functions=[tool["function"]], function_call="auto")
messages += [reply, {"role": "function", "name": reply.function_call.name, "content": weather(reply.function_call)}]
print(f"assistant: {complete(messages, functions=[tool['function']]).content}")

messages = [{"role": "user", "content": "What's the weather like in San Francisco, Tokyo, and Paris?"}]
reply = complete(messages, tools=[tool], tool_choice="auto")
messages.append(reply)
for call in reply.tool_calls:
    messages.append(
        {"role": "tool", "tool_call_id": call.id, "name": call.function.name, "content": weather(call.function)}
    )
print(f"assistant: {complete(messages).content}")
