"""From the text that a chat template wrote back to its messages."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from probeserve.types import Message, Role


def parse_turns(tokenizer: Any, text: str) -> list[Message] | None:
    """Turns that alternate, perhaps after a system prompt, by the glue that the template writes."""
    shapes: list[list[Role]] = [["user"], ["system", "user"]]
    # Told not to think, a template opens the reply with an empty block, which is not the model's.
    for first_roles, is_unthinking in product(shapes, (True, False)):
        options = {"enable_thinking": False} if is_unthinking else {}
        glue = _glue(tokenizer, [*first_roles, "assistant", "user"], **options)
        if not (glue and glue[0] and text.startswith(glue[0])):
            continue
        if is_unthinking and not text.endswith(glue[-1]):
            continue
        messages = list(_turns(text[len(glue[0]) :], first_roles[0], glue))
        contents = "\n".join(str(message["content"]) for message in messages)
        if messages[-1]["role"] == "assistant" and not has_controls(tokenizer, contents):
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


def has_controls(tokenizer: Any, text: str) -> bool:
    return any(token in text for token in tokenizer.all_special_tokens)


def _glue(tokenizer: Any, roles: list[Role], **options: bool) -> list[str]:
    """What the template writes before, between and after such turns, when it asks for a reply."""
    mark = "7301946285"
    try:
        sample = [{"role": role, "content": mark} for role in roles]
        written = tokenizer.apply_chat_template(
            sample, tokenize=False, add_generation_prompt=True, **options
        )
    except Exception:  # a template is a program, and may refuse a role in any way
        return []
    glue: list[str] = written.split(mark)
    return glue if len(glue) == len(roles) + 1 and all(glue[1:-1]) else []
