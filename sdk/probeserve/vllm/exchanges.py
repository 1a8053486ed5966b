"""One HTTP request's replies, and their scores as they go into its response."""

import json
from functools import cached_property
from typing import Any

from probeserve.errors import InvalidInput
from probeserve.types import Content, Prediction
from probeserve.vllm.faults import reported
from probeserve.vllm.replies import Reply, Scorer

Json = dict[str, Any]

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Exchange:
    def __init__(self, scorer: Scorer, is_chat: bool) -> None:
        self._scorer, self._is_chat = scorer, is_chat
        self.body = bytearray()
        self.replies: dict[int, Reply] = {}  # by the index of their choice
        self._num_choices = 0
        self._written: dict[int, dict[str, tuple[Prediction, str]]] = {}

    @cached_property
    def _request(self) -> Json:
        """vLLM has accepted it before this is asked for."""
        return json.loads(self.body or "{}")

    def add_prompt(self, num_choices: int) -> int:
        """Returns the index of its first choice."""
        if self._is_set("use_beam_search"):
            raise InvalidInput("decoding_unsupported", "probes cannot follow beam search")
        places = (self._request, self._request.get("kv_transfer_params") or {})
        if self._is_chat and any(one.get("prompt_token_ids") is not None for one in places):
            reason = "probes cannot follow prompt_token_ids in place of a chat's messages"
            raise InvalidInput("decoding_unsupported", reason)
        self._num_choices += num_choices
        return self._num_choices - num_choices

    @property
    def only_echoes(self) -> bool:
        """vLLM then generates one token, and shows none."""
        max_tokens = self._request.get("max_tokens")
        return not self._is_chat and max_tokens is not None and float(max_tokens) == 0

    @property
    def content(self) -> Content | None:
        """A completion's prompt is told from its ids, as it may hold a template's turns."""
        if not self._is_chat:
            return None
        messages = self._request["messages"]
        if messages[-1].get("role") != "assistant" or self._is_set("continue_final_message"):
            return messages
        return [*messages, {"role": "assistant", "content": ""}]

    def stamped(self, text: bytes) -> bytes:
        """A whole response, or one chunk of a stream, with its scores."""
        response = json.loads(text.decode())
        try:
            match response:
                case {"choices": [{"index": index, "finish_reason": None}]}:
                    return b'%s,"probes":{%s}}' % (text[:-1], self._so_far(index).encode())
                case {"choices": list()}:
                    self._stamp(response)
                case _:  # an error
                    return text
        except Exception as error:
            failed = self._scorer.failed(reported(error))
            for part in (response, *response["choices"]):
                part["probes"] = failed
        return _to_json(response).encode()

    def _is_set(self, field: str) -> bool:
        """vLLM takes strings and numbers for booleans too."""
        return str(self._request.get(field)).lower() in ("true", "t", "yes", "y", "on", "1", "1.0")

    def _so_far(self, index: int) -> str:
        """Most chunks are of this kind, so it writes only the predictions that have changed."""
        written = self._written.setdefault(index, {})
        for name, prediction in self.replies[index].predictions_so_far.items():
            if name not in written or written[name][0] is not prediction:
                written[name] = prediction, _to_json({name: prediction})[1:-1]
        return ",".join([text for _, text in written.values()])

    def _stamp(self, response: Json) -> None:
        choices = response["choices"]
        for choice in choices:
            reply = self.replies[choice["index"]]
            choice["probes"] = reply.predictions
            if choice.get("finish_reason") and reply.was_stopped:
                choice["finish_reason"] = "content_filter"
            if choice.get("finish_reason") and (warnings := reply.warnings):
                choice["probe_warnings"] = warnings
        each = [c["probes"] for c in choices] or [r.predictions for r in self.replies.values()]
        response["probes"] = each[0] if len(each) == 1 else _gravest(each)
        warnings = [one for choice in choices for one in choice.get("probe_warnings", ())]
        if warnings:
            response["probe_warnings"] = list({one["message"]: one for one in warnings}.values())


def _gravest(by_choice: list[dict[str, Prediction]]) -> dict[str, Prediction]:
    """So that a caller who reads only these misses no flag and no error."""
    return {name: max((own[name] for own in by_choice), key=_gravity) for name in by_choice[0]}


def _gravity(prediction: Prediction) -> tuple[bool, ...]:
    return bool(prediction.get("flagged")), "error" in prediction, bool(prediction.get("review"))
