"""Accuracy of function calls, and of arguments under real schemas. Usage: python -m benchmarks.function_calls PART

PART is `tuning` (the first 100 cases), `unseen` (the last 100) or `schemas`.
"""

import json
import runpy
import sys
from collections import defaultdict
from typing import Any

import jsonschema
import openai

from benchmarks.common import DATA, fresh_engine, header, read_lines, row, share, timed


def calls_for(client: Any, case: dict[str, Any]) -> list[tuple[str, Any]]:
    options = {"messages": case["messages"], "tools": case["tools"], "temperature": 0, "max_tokens": 400}
    with client.chat.completions.create(model="gpt-4", stream=True, **options) as chunks:
        calls = []
        for chunk in chunks:
            if chunk.choices[0].delta.content:  # It has chosen to answer, and the rest is not scored.
                break
            calls += chunk.choices[0].delta.tool_calls or []
    return [(call.function.name, json.loads(call.function.arguments)) for call in calls]


def accuracy(cases: list[dict[str, Any]]) -> None:
    is_correct = runpy.run_path(str(DATA / "score_calls.py"))["is_correct"]
    outcomes, seconds = defaultdict(list), 0.0
    with fresh_engine() as (client, _):
        for case in cases:
            calls, took = timed(lambda case=case: calls_for(client, case))
            seconds += took
            for group in (case["category"], "all"):
                outcomes[group].append(is_correct(case, calls))
            if not outcomes["all"][-1]:
                print(f"{case['id']}: {calls}"[:300], file=sys.stderr)
    header("Cases", "Right")
    for group in sorted(outcomes):
        row(group, share(outcomes[group]))
    print(f"\n{seconds / len(cases):.2f} s a case")


def schemas() -> None:
    accepted, finished, valid = [], [], []
    with fresh_engine("smollm2-135m") as (client, _):
        for case in read_lines("schemas.jsonl"):
            tools = [{"type": "function", "function": {"name": "record", "parameters": case["schema"]}}]
            options = {"tools": tools, "tool_choice": "required", "parallel_tool_calls": False, "max_tokens": 256}
            try:
                messages = [{"role": "user", "content": "Record an example."}]
                reply = client.chat.completions.create(model="gpt-4", messages=messages, temperature=0, **options)
            except openai.APIError as error:
                accepted.append(not isinstance(error, openai.BadRequestError))
                print(f"{case['id']}: {error.message[:200]}", file=sys.stderr)
                continue
            accepted.append(True)
            for call in reply.choices[0].message.tool_calls or ():
                finished.append(True)
                validator = jsonschema.validators.validator_for(case["schema"], jsonschema.Draft7Validator)
                valid.append(validator(case["schema"]).is_valid(json.loads(call.function.arguments)))
    print(f"Accepted: {share(accepted)}. Finished within 256 tokens: {len(finished)}. Of those, valid: {share(valid)}.")


if __name__ == "__main__":
    parts = {"tuning": slice(100), "unseen": slice(100, None)}
    accuracy(read_lines("functions.jsonl")[parts[sys.argv[1]]]) if sys.argv[1] in parts else schemas()
