"""The real LiteLLM proxy, and a model for it to call that says what a test tells it to."""

import json
import os
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from tests.support.api import Api
from tests.support.models import ROOT
from tests.support.processes import Process, eventually, free_port

CONFIG = ROOT / "examples/litellm.yaml"
MASKS_CONFIG = ROOT / "examples/litellm-masks.yaml"
PROGRAM = os.environ.get("LITELLM")
_MASTER_KEY = "sk-only-for-these-tests"
# Without these, LiteLLM fetches each from the internet.
_LOCAL = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"


@contextmanager
def litellm(config, folder, **variables):
    """Gives a caller of it."""
    port = free_port()
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "HF_HUB_OFFLINE": "1"}
    environment |= {f"LITELLM_LOCAL_{name}": "True" for name in _LOCAL.split()}
    environment |= {"LITELLM_MASTER_KEY": _MASTER_KEY, "LITELLM_MODE": "PRODUCTION", **variables}
    command = [os.path.abspath(PROGRAM), "--config", config, "--host", "127.0.0.1"]
    process = Process([*command, "--port", str(port)], folder, env=environment, cwd=folder)
    try:
        with Api(f"http://127.0.0.1:{port}", _MASTER_KEY) as caller:

            def is_ready():
                process.assert_alive()
                return caller.get("/health/liveliness").is_success

            eventually(is_ready, seconds=180, ignoring=[httpx.TransportError], pause=0.5)
            yield caller
    finally:
        process.kill()


class Model(ThreadingHTTPServer):
    """It serves OpenAI's chat completions, and streams a word at a time."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Answering)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.will_say("")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def will_say(self, text=None, note=None, reasoning=None):
        """With a `note`, it calls a tool on that."""
        self.text, self.reasoning, self.num_calls = text, reasoning, 0
        self.arguments = note and json.dumps({"note": note})

    def message(self):
        message = {"role": "assistant", "content": self.text, "reasoning_content": self.reasoning}
        return message | ({"tool_calls": [tool_call(self.arguments)]} if self.arguments else {})

    def deltas(self):
        yield {"role": "assistant"}
        yield from ({"reasoning_content": word} for word in _words(self.reasoning))
        yield from ({"content": word} for word in _words(self.text))
        if self.arguments:
            yield {"tool_calls": [{"index": 0, **tool_call("")}]}
        for word in _words(self.arguments):
            yield {"tool_calls": [{"index": 0, "function": {"arguments": word}}]}


def tool_call(arguments):
    return {
        "id": "call_1",
        "type": "function",
        "function": {"name": "save", "arguments": arguments},
    }


def _words(text):
    return re.findall(r"\s*\S+", text or "")


class _Answering(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        model.num_calls += 1
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        model.asked = asked
        end = {"finish_reason": "tool_calls" if model.arguments else "stop"}

        def reply(kind, choice):
            usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
            fields = {"id": "chatcmpl-1", "object": kind, "created": 1, "model": asked["model"]}
            return json.dumps(fields | {"choices": [{"index": 0, **choice}], "usage": usage})

        if asked.get("stream"):
            choices = [*({"delta": delta} for delta in model.deltas()), {"delta": {}, **end}]
            events = [*(reply("chat.completion.chunk", choice) for choice in choices), "[DONE]"]
            kind, body = "text/event-stream", "".join(f"data: {event}\n\n" for event in events)
        else:
            kind = "application/json"
            body = reply("chat.completion", {"message": model.message(), **end})
        self.send_response(200)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
