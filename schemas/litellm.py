"""The bodies of LiteLLM's generic guardrail API. Fields that are not named here are ignored."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from schemas.base import optional

Strings = Annotated[list[str], Field(fail_fast=True)]
Objects = Annotated[list[dict[str, Any]], Field(fail_fast=True)]


class LiteLLMRequest(BaseModel):
    input_type: Literal["request", "response"]
    structured_messages: Objects | None = optional("A request's conversation.")
    texts: Strings | None = optional("A reply so far, or a request's texts without their roles.")
    tool_calls: Objects | None = None
    images: Strings | None = None
    tools: Any = optional("Their definitions, which are counted but not read.")
    # These are only logged, so no value of theirs may fail a check.
    litellm_call_id: Any = None
    litellm_trace_id: Any = None
    model: Any = None
    request_data: Any = optional("Whose key made the call.")


class LiteLLMReply(BaseModel):
    action: Literal["NONE", "BLOCKED", "GUARDRAIL_INTERVENED"]
    blocked_reason: str | None = optional("LiteLLM shows it to the end user.")
    texts: list[str] | None = optional("With a mask: one for each of those that were sent.")
    structured_messages: Objects | None = optional("In their place, where they cannot hold it.")
