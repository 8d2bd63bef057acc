"""Runs another example with the in-process client in place of the SDK's. Usage: in_process.py EXAMPLE [ARGS]

In a program of your own, just write `from offline_assistant import OpenAI`.
"""

import runpy
import sys

import openai

from offline_assistant import OpenAI

openai.OpenAI = OpenAI
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
