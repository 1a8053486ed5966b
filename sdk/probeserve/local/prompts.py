"""From the ids of a prompt to the positions that the service would pool."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple, cast

from probeserve.contents import checked_content
from probeserve.errors import InvalidInput
from probeserve.notices import warn
from probeserve.tokens.encoding import Encoder, TokenHandling
from probeserve.tokens.vocabulary import Token
from probeserve.types import Content, Message, Role

_ADVICE = "pass the texts or conversations as prompts="


class Prompt(NamedTuple):
    pooled: dict[int, Token]  # by position
    reply: int | None  # the message that generation writes; None in a plain text
    opening: str  # what it goes on from, in that message or text
    pools_reply: bool


class Prompts:
    def __init__(self, tokenizer: Any, encoder: Encoder, handling: TokenHandling) -> None:
        self._tokenizer, self._encoder = tokenizer, encoder
        self._handling = handling._replace(max_tokens=encoder.max_tokens, overflow="window")

    def read(self, ids: list[int], given: Content | None) -> Prompt:
        content = self._guess(ids) if given is None else given
        if isinstance(content, str):
            pooled = self._place(content, ids, None) if content.strip() else {}
            return Prompt(pooled, None, content, pools_reply=True)
        messages = cast(list[Message], checked_content(content))
        is_begun = messages[-1]["role"] == "assistant"
        opening = str(messages[-1].get("content") or "") if is_begun else ""
        if not opening.strip():
            # Rendered with a reply, as it will be when it is scored.
            before = messages[:-1] if is_begun else messages
            messages = [*before, Message(role="assistant", content="…")]
        reply, roles = len(messages) - 1, self._handling.roles
        pooled = self._place(messages, ids, None if opening.strip() else reply)
        return Prompt(pooled, reply, opening, pools_reply=roles is None or "assistant" in roles)

    def _place(self, content: Content, ids: list[int], stand_in: int | None) -> dict[int, Token]:
        try:
            encoded, tokens = self._encoder.encode_with_tokens(content, self._handling)
        except InvalidInput as error:
            if error.code in ("no_tokens", "text_empty"):
                return {}
            raise
        (window,) = encoded.windows
        pairs = zip(window.pooled, tokens, strict=True)
        own = {at: token for at, token in pairs if stand_in is None or token.message != stand_in}
        expected = list(window.ids[: max(own, default=0) + 1])
        if ids[: len(expected)] == expected:
            return own
        blocks = SequenceMatcher(None, expected, ids, autojunk=False).get_matching_blocks()
        places = {a + step: b + step for a, b, size in blocks for step in range(size)}
        if own.keys() - places.keys():
            reason = f"the prompt's ids lack some of its text's tokens; {_ADVICE}"
            raise InvalidInput("prompt_mismatch", reason)
        if places.get(0) != 0:
            fact = "the prompt lacks the probe's start token, and position 0 is never pooled"
            warn("start_token_missing", f"{fact}; scores will differ from the service's")
        else:
            fact = "the text around the prompt's own, such as tools or a date, is not the service's"
            warn("prompt_differs", f"{fact}, so scores will differ a little")
        return {places[at]: token for at, token in own.items() if places[at]}

    def _guess(self, ids: list[int]) -> Content:
        tokenizer, prefix = self._tokenizer, self._encoder.prefix
        whole = _decode(tokenizer, ids)
        text = _decode(tokenizer, ids[len(prefix) :]) if ids[: len(prefix)] == prefix else whole
        messages = tokenizer.chat_template and (_parse(tokenizer, whole) or _parse(tokenizer, text))
        if messages:
            return messages
        if _has_controls(tokenizer, text):
            raise InvalidInput("prompt_unknown", f"the prompt's turns cannot be told; {_ADVICE}")
        return text


def _decode(tokenizer: Any, ids: Sequence[int]) -> str:
    return tokenizer.decode(ids, clean_up_tokenization_spaces=False)


def _parse(tokenizer: Any, text: str) -> list[Message] | None:
    """Turns that alternate, perhaps after a system prompt, by the glue that the template writes."""
    shapes: list[list[Role]] = [["user"], ["system", "user"]]
    for first_roles in shapes:
        glue = _glue(tokenizer, [*first_roles, "assistant", "user"])
        if not (glue and glue[0] and text.startswith(glue[0])):
            continue
        messages = list(_turns(text[len(glue[0]) :], first_roles[0], glue))
        contents = "\n".join(str(message["content"]) for message in messages)
        if messages[-1]["role"] == "assistant" and not _has_controls(tokenizer, contents):
            return messages
    return None


def _turns(rest: str, role: Role, glue: list[str]) -> Iterator[Message]:
    *_, to_assistant, to_user, to_reply = glue
    while True:
        is_last = bool(to_reply) and to_user not in rest and to_reply in rest
        endings = {"system": glue[1], "user": to_reply if is_last else to_assistant}
        content, found, rest = rest.partition(endings.get(role, to_user))
        yield {"role": role, "content": content}
        if not found:
            return
        role = "assistant" if role == "user" else "user"


def _has_controls(tokenizer: Any, text: str) -> bool:
    return any(token in text for token in tokenizer.all_special_tokens)


def _glue(tokenizer: Any, roles: list[Role]) -> list[str]:
    """What the template writes before, between and after such turns, when it asks for a reply."""
    mark = "7301946285"
    try:
        sample = [{"role": role, "content": mark} for role in roles]
        written = tokenizer.apply_chat_template(sample, tokenize=False, add_generation_prompt=True)
    except Exception:  # a template is a program, and may refuse a role in any way
        return []
    glue: list[str] = written.split(mark)
    return glue if len(glue) == len(roles) + 1 and all(glue[1:-1]) else []
