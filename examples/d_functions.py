"""A weather bot with two functions, and an email asked for in Chinese. With --english, that too is in English."""

import sys

from helpers import ask, function
from openai import OpenAI

client = OpenAI()
weather_bot = client.beta.assistants.create(
    instructions="You are a weather bot. Use the provided functions to answer questions.",
    model="gpt-4-1106-preview",
    tools=[
        function("getCurrentWeather", "Get the weather in a location", location="The city, e.g. Boston"),
        function("getNickname", "Get the nickname of a city", location="The city, e.g. Boston"),
    ],
)
ask(
    client,
    weather_bot.id,
    client.beta.threads.create().id,
    "What is the weather in San Francisco, and what is the nickname of Los Angeles?",
    {"getCurrentWeather": lambda location: "22C and sunny", "getNickname": lambda location: "City of Angels"},
)

mailer = client.beta.assistants.create(
    instructions="You send quotes by email.",
    model="gpt-3.5-turbo-1106",
    tools=[function("send_email", "Send a quote to the user by email", quote="The quote to send")],
)
request = "请把这句名言用邮件发给我：“千里之行，始于足下。”"
if "--english" in sys.argv:
    request = 'Please email me this quote: "A long journey begins with a single step."'
ask(client, mailer.id, client.beta.threads.create().id, request, {"send_email": lambda quote: "The email was sent."})
