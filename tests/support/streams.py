"""A model's streamed replies, cut at random, and a mock model that serves them on loopback."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from itertools import pairwise
from types import SimpleNamespace

from tests.support.proxy import serving


def cut(text, generator):
    """Anywhere, so within words too."""
    count = min(len(text) // generator.choice([2, 5, 15]), len(text) - 1)
    edges = [0, *sorted(generator.sample(range(1, len(text)), count)), len(text)]
    return [text[start:end] for start, end in pairwise(edges)]


def chunk(index=0, finish_reason=None, **delta):
    choice = {"index": index, "delta": delta, "finish_reason": finish_reason}
    return {"id": "c", "object": "chat.completion.chunk", "model": "m", "choices": [choice]}


def call_chunk(index, arguments, name=None):
    call = {"index": index, "function": {"name": name, "arguments": arguments}}
    return chunk(tool_calls=[call | ({"id": f"call_{index}", "type": "function"} if name else {})])


def chat_chunks(pieces, field="content"):
    usage = chunk() | {"choices": [], "usage": {"total_tokens": 9}}
    texts = [chunk(**{field: piece}) for piece in pieces]
    return [chunk(role="assistant", content=""), *texts, chunk(finish_reason="stop"), usage]


def event(kind, **fields):
    return {"type": f"response.{kind}", **fields}


def message_item(text):
    content = [{"type": "output_text", "text": text, "annotations": []}] if text else []
    return {"type": "message", "id": "msg", "role": "assistant", "content": content}


def response_events(pieces):
    whole, at = message_item("".join(pieces)), {"output_index": 0, "content_index": 0}
    (part,), response = whole["content"], {"id": "resp", "instructions": "Be brief."}
    return [
        event("created", response=response | {"output": []}),
        event("output_item.added", output_index=0, item=message_item("")),
        event("content_part.added", part=part | {"text": ""}, **at),
        *(event("output_text.delta", delta=piece, **at) for piece in pieces),
        event("output_text.done", text=part["text"], **at),
        event("content_part.done", part=part, **at),
        event("output_item.done", output_index=0, item=whole),
        event("completed", response=response | {"output": [whole]}),
    ]


@contextmanager
def mock_model():
    """It answers every request with `events`, as server-sent events."""
    state = SimpleNamespace(events=[])

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            lines = [*map(json.dumps, state.events), "[DONE]"]
            self.wfile.write("".join(f"data: {line}\n\n" for line in lines).encode())

        def log_message(self, *_):
            pass

    with serving(Model) as url:
        state.url = f"{url}/v1"
        yield state
