"""One agent's conversation in each shape. The texts are of the tiny models' words."""

import json

from tests.support.transcripts import call, string_at

ASK, THOUGHT, SAY, RESULT, OTHER = "so warm table", "a menu", "so kind", "lunch", "lovely"
ARGUMENTS = {"day": "menu é"}
WRITTEN = json.dumps(ARGUMENTS, ensure_ascii=False)


def in_each_shape(result=RESULT):
    said = {"role": "assistant", "content": SAY}
    calls = [call("hours", WRITTEN, "c1"), call("clock", "{}", "c2")]
    results = [("c1", OTHER), ("c2", result)]
    tools = [{"role": "tool", "tool_call_id": i, "content": text} for i, text in results]
    user, thinking = {"role": "user", "content": ASK}, {"type": "thinking", "thinking": THOUGHT}
    uses = [
        {"type": "tool_use", "id": "c1", "name": "hours", "input": ARGUMENTS},
        {"type": "tool_use", "id": "c2", "name": "clock", "input": {}},
    ]
    blocks = [thinking | {"signature": "c2ln"}, {"type": "text", "text": SAY}, *uses]
    parsed = [{"name": u["name"], "args": u["input"], "id": u["id"]} for u in uses]
    human = {"type": "human", "content": ASK, "additional_kwargs": {}, "id": "lc_1"}
    answers = [{"type": "tool", "tool_call_id": i, "content": text} for i, text in results]
    extra = {"reasoning_content": THOUGHT, "tool_calls": calls, "refusal": None}
    ai = {"type": "ai", "content": SAY, "tool_calls": parsed, "additional_kwargs": extra}
    langchain = [human, ai, *answers, human]
    classes = {"human": "HumanMessage", "ai": "AIMessageChunk", "tool": "ToolMessage"}
    return {
        "chat": [user, said | {"reasoning_content": THOUGHT, "tool_calls": calls}, *tools, user],
        "litellm": [
            user,
            said
            | {"reasoning_content": THOUGHT, "thinking_blocks": [thinking], "tool_calls": calls}
            | {"provider_specific_fields": {"thinking_blocks": [thinking], "citations": None}},
            *tools,
            user,
        ],
        "openrouter": [
            user,
            said
            | {"reasoning_details": [{"type": "reasoning.summary", "summary": THOUGHT}]}
            | {"tool_calls": calls},
            *tools,
            user,
        ],
        "responses": [
            {"role": "user", "content": [{"type": "input_text", "text": ASK}]},
            {
                "type": "reasoning",
                "summary": [{"type": "summary_text", "text": THOUGHT}],
                "encrypted_content": "c2ln",
            },
            said | {"type": "message", "content": [{"type": "output_text", "text": SAY}]},
            *(
                {"type": "function_call", "id": "fc", "call_id": one["id"], **one["function"]}
                for one in calls
            ),
            *({"type": "function_call_output", "call_id": i, "output": t} for i, t in results),
            user,
        ],
        "anthropic": [
            user,
            {"role": "assistant", "content": blocks},
            {
                "role": "user",
                "content": [
                    {"type": "tool_result", "tool_use_id": "c1", "content": OTHER},
                    {
                        "type": "tool_result",
                        "tool_use_id": "c2",
                        "content": [{"type": "text", "text": result}],
                    },
                    {"type": "text", "text": ASK, "cache_control": {"type": "ephemeral"}},
                ],
            },
        ],
        "langchain": langchain,
        "langchain over anthropic": [
            human,
            {"type": "ai", "content": blocks, "tool_calls": parsed},
            *answers,
            human,
        ],
        "langchain to dict": [{"type": one["type"], "data": one} for one in langchain],
        "langchain dumpd": [
            {"lc": 1, "type": "constructor", "id": ["messages", classes[m["type"]]], "kwargs": m}
            for m in langchain
        ],
    }


def passage(messages, place):
    """What a peak or a span points at. An object is counted as JSON."""
    found = string_at(messages, place["message"], place.get("field"))
    text = found if isinstance(found, str) else json.dumps(found, ensure_ascii=False)
    return text[place["start"] : place["end"]]
