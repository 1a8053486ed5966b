"""An agent's transcript, as OpenAI's API writes it."""

import json
import re


def call(name, arguments, own_id="call_1"):
    written = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"id": own_id, "type": "function", "function": {"name": name, "arguments": written}}


def transcript(command="list the menu"):
    blank = {"content": None, "refusal": None, "annotations": [], "audio": None}
    calls = [
        call("shell", {"run": command, "after": ['a "table"\né', -1.50], "Tries": 20}),
        call("clock", {}, "call_2"),
    ]
    return [
        {"role": "developer", "content": "menu"},
        {"role": "user", "name": "ann", "content": [{"type": "text", "text": t} for t in "xy"]},
        {"role": "assistant", **blank, "function_call": None, "tool_calls": calls},
        {"role": "tool", "tool_call_id": "call_1", "content": "lunch"},
        {"role": "assistant", **blank, "refusal": "no coffee", "reasoning_content": "a table"},
    ]


def string_at(messages, message, field=None):
    found = messages[message]
    for key in re.findall(r"\w+", field or "content"):
        found = found[int(key) if key.isdigit() else key]
    return found
