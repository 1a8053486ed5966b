"""Chat templates written for the tests, each with a habit that real ones have."""

_TURN = "<|turn|>{{ m.role }}\n%s<|endoftext|>\n"


def _each(body):
    return "{% for m in messages %}" + body + "{% endfor %}"


def _only(*roles):
    return _each(f"{{% if m.role in {list(roles)} %}}{_TURN % '{{ m.content }}'}{{% endif %}}")


TEMPLATES = {
    "plain": _each(_TURN % "{{ m.content }}"),
    "trims": "{{ bos_token }}" + _each(_TURN % "{{ m.content | trim }}"),
    "no developer": _only("system", "user", "assistant", "tool"),
    "two roles": _only("user", "assistant"),
    "escapes": _each(_TURN % "{{ m.content | tojson }}"),
    "escapes to ascii": _each(_TURN % "{{ {'output': m.content} | tojson(ensure_ascii=true) }}"),
    "escapes html": _each(_TURN % "{{ m.content | e }}"),
    "tidies lines": _each(_TURN % "{{ m.content.replace('\\n\\n', '\\n') }}"),
    "last first": "{{ messages[-1].content }}\n" + _each(_TURN % "{{ m.content }}"),
    "reasons": _each(
        "{% set answer = m.content %}{% set thought = '' %}"
        "{% if m.role == 'assistant' and '</think>' in m.content %}"
        "{% set answer = m.content.split('</think>')[-1].lstrip() %}"
        "{% set thought = m.content.split('</think>')[0].split('<think>')[-1].strip() %}"
        "{% endif %}"
        + _TURN
        % (
            "{% if loop.last and m.role == 'assistant' %}"
            "{{ '<think>\\n' + thought + '\\n</think>\\n\\n' }}{% endif %}{{ answer }}"
        )
    )
    + "{% if add_generation_prompt %}<|turn|>assistant\n{% if enable_thinking is false %}"
    "{{ '<think>\\n\\n</think>\\n\\n' }}{% endif %}{% endif %}",
    "sniffs": _each(
        "{% if m.content.startswith('<result>') and m.content.endswith('</result>') %}tool: "
        "{% endif %}" + _TURN % "{{ m.content }}"
    ),
    "alternates": _each(
        "{% if (m.role == 'user') != (loop.index0 % 2 == 0) %}"
        "{{ raise_exception('roles must alternate') }}{% endif %}" + _TURN % "{{ m.content }}"
    ),
    "calls": _each(
        _TURN
        % (
            "{% if m.reasoning_content and loop.last %}[{{ m.reasoning_content }}]{% endif %}"
            "{{ m.content }}{% for c in m.tool_calls %}"
            "<call {{ c.id }}>{{ c.function.name }} {{ c.function.arguments | tojson }}{% endfor %}"
        )
    ),
    "sorts arguments": _each(
        _TURN
        % (
            "{{ m.content }}{% for c in m.tool_calls %}<call>{{ c.function.name }}"
            "{% for k, v in c.function.arguments | dictsort %}\n{{ k }}={{ v }}{% endfor %}"
            "{% endfor %}"
        )
    ),
    "first call only": _each(
        _TURN % "{{ m.tool_calls[0].function | tojson if m.tool_calls else m.content }}"
    ),
    "last turn only": _TURN.replace("m.role", "'user'") % "{{ messages[-1].content }}",
    "cuts": _each(_TURN % "{{ m.content[:60] }}"),
    "breaks": _each("{{ m.content + 1 }}"),
}
