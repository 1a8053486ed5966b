"""Requests through the `openai` client, and their replies as plain data."""

from tests.support.needles import conversation


def asking(seed, num_turns=1, bad_at=None):
    return conversation(num_turns, bad_at, seed)


def with_reply(messages, text):
    return [*messages, {"role": "assistant", "content": text}] if text else messages


class Caller:
    def __init__(self, vllm, served):
        self.vllm, self.served = vllm, served

    def chat(self, messages, words=("zebra", "mango"), extra=None, **options):
        create = self.vllm.client.chat.completions.create
        return self._call(create, words, extra, messages=messages, **options)

    def complete(self, prompt, words=("zebra", "mango"), extra=None, **options):
        return self._call(
            self.vllm.client.completions.create, words, extra, prompt=prompt, **options
        )

    def checked_chat(self, messages, **options):
        """Each choice scores as its conversation does in transformers."""
        response = self.chat(messages, **options)
        self.check(messages, response)
        return response

    def check(self, messages, response):
        for choice in response["choices"]:
            whole = with_reply(messages, choice["message"]["content"])
            self.served.assert_scores(choice["probes"], whole)

    def _call(self, create, words, extra, **options):
        extra = {"allowed_token_ids": self.served.words(*words)} | (extra or {})
        # No seed: on a CPU, vLLM 0.32 dies of one when the prompt is chunked.
        options = {"max_tokens": 12, "temperature": 1.5} | options
        response = create(model=self.vllm.model, extra_body=extra, **options)
        if options.get("stream"):
            return [chunk.model_dump() for chunk in response]
        return response.model_dump()


def codes(response):
    return [warning["code"] for warning in response.get("probe_warnings", [])]


def errors(response):
    return {
        name: one["error"]["code"] for name, one in response["probes"].items() if "error" in one
    }
