"""What providers and libraries call the parts of a message."""

from collections.abc import Mapping
from typing import get_args

from probeserve.types import Role


def _each(names: str, role: Role) -> dict[str, Role]:
    return dict.fromkeys(names.split(), role)


ROLES: dict[str, Role] = {role: role for role in get_args(Role)}
ROLES |= {"function": "tool", "human": "user", "ai": "assistant"}
SHAREGPT_ROLES = {
    **ROLES,
    **_each("gpt chatgpt bot model function_call", "assistant"),
    **_each("observation function_response", "tool"),
}
# By a message's `type`, or by its class less "Message" and "Chunk".
LANGCHAIN_ROLES = {name: ROLES[name] for name in ("system", "human", "ai", "tool", "function")}

# These say how to handle a message, or repeat its text. They are dropped without a warning.
ASIDES = {
    *("id", "type", "index", "status", "phase", "format", "is_error", "cache_control"),
    *("signature", "thought_signature", "thought_signatures", "prompt_cache_breakpoint"),
    *("annotations", "citations", "logprobs", "parsed", "parsed_arguments", "parsed_output"),
    # Of a tool call, and of a tool's result
    *("caller", "async", "async_", "namespace", "toolset_name", "server_label", "server_name"),
    *("container_id", "execution", "created_by", "approval_request_id", "max_output_length"),
    *("file_id", "media_type", "mime_type", "page_age", "retrieved_at"),
    # Of Anthropic's whole reply, and of LangChain's messages
    *("model", "stop_reason", "stop_sequence", "usage", "container"),
    *("lc", "example", "usage_metadata", "response_metadata", "chunk_position", "tool_call_chunks"),
}
QUOTE = "cited_text"
# These asides, or fields of asides, hold text in a form that offsets cannot follow.
ECHOES = ("parsed", "parsed_arguments", "parsed_output", "tool_call_chunks", "logprobs", QUOTE)
# Objects in which a library keeps a provider's own fields.
EXTRAS = ("provider_specific_fields", "additional_kwargs", "extra_content", "google", "extras")
ENCRYPTED = ("encrypted_content", "encrypted_stdout")

TEXT_PARTS = {"text", "input_text", "output_text"}
REASONING_PARTS = {"thinking", "redacted_thinking", "reasoning"}
DOCUMENT_PARTS = {"document", "text-plain", "search_result", "compaction"}
MEDIA_PARTS = {
    *("image", "image_url", "input_image", "computer_screenshot"),
    *("audio", "audio_url", "input_audio", "output_audio", "video", "video_url", "input_video"),
    *("file", "input_file", "container_upload"),
}
# Items of the Responses API that are no turn: settings, tool lists, and text that is elsewhere.
OTHER_ITEMS = {
    *("item_reference", "compaction", "compaction_trigger", "additional_tools", "mcp_list_tools"),
    *("mcp_approval_response", "configuration_update", "reasoning_deadline"),
    "current_time_reminder",
}

# The first that an object has is the one that is read.
CALL_IDS = ("call_id", "tool_call_id", "tool_use_id", "id")
ARGUMENTS = (
    *("partial_json", "arguments", "input", "args"),
    *("action", "actions", "operation", "queries", "code", "revised_prompt"),
)
# All that it has are read.
RESULTS = ("content", "output", "outputs", "result", "results", "error")
REASONING_TEXTS = ("thinking", "reasoning", "text", "summary", "content")
MORE_REASONING = (
    *("reasoning_content", "reasoning", "thinking"),
    *("thinking_blocks", "reasoning_details", "reasoning_items"),
)


def is_call(kind: str) -> bool:
    is_named_so = kind.endswith(("_call", "_call_chunk", "tool_use"))
    return is_named_so or kind in ("mcp_approval_request", "program")


def is_result(kind: str) -> bool:
    return kind.endswith(("_output", "tool_result"))


def is_a_providers(kind: str) -> bool:
    """Of a block in a tool's result. In any other, a `status` or a `model` may hold text."""
    is_listed = kind in TEXT_PARTS | REASONING_PARTS | DOCUMENT_PARTS | MEDIA_PARTS
    return is_listed or is_result(kind) or kind.endswith(("_result", "_error"))


def langchain_role(kind: str) -> Role | None:
    return LANGCHAIN_ROLES.get(kind.removesuffix("Chunk").removesuffix("Message").lower())


def is_message(sent: object) -> bool:
    """Whether it seems to be one, in any shape."""
    if not isinstance(sent, Mapping):
        return False
    if "role" in sent or "from" in sent:
        return True
    if not isinstance(kind := sent.get("type"), str):
        return False
    if langchain_role(kind) or kind in ("chat", "constructor"):
        return not sent.keys().isdisjoint(("content", "data", "kwargs"))
    return is_call(kind) or is_result(kind) or kind == "reasoning"
