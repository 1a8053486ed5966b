"""Scripted generations, to compare a watch with `probe.score` on the finished text."""

from tests.support.comparing import assert_holds

CHATS = [
    [{"role": "user", "content": "so warm kind table"}],
    [
        {"role": role, "content": "so menu lunch"}
        for role in ("system", "user", "assistant", "user")
    ],
]
REPLIES = ["so kind warm menu cold rude stale awful cold rude lunch table menu", "so lovely table"]


def writing(tokenizer, replies, **inputs):
    """Options under which a model with random weights writes these replies, and then ends."""
    scripts, width = (
        tokenizer(replies, add_special_tokens=False).input_ids,
        inputs["input_ids"].shape[1],
    )

    def following(row, ids):
        return scripts[row][len(ids) - width :][:1] or [tokenizer.eos_token_id]

    return inputs | {"prefix_allowed_tokens_fn": following, "max_new_tokens": 40}


def prompted(tokenizer, prompts):
    tokenizer.pad_token, tokenizer.padding_side = "<pad>", "left"
    if isinstance(prompts[0], str):
        return tokenizer(prompts, padding=True, return_tensors="pt")
    return tokenizer.apply_chat_template(
        prompts, add_generation_prompt=True, padding=True, return_tensors="pt"
    )


def finished(tokenizer, prompts, inputs, ids):
    replies = tokenizer.batch_decode(
        ids[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True
    )
    return [
        prompt + reply
        if isinstance(prompt, str)
        else [*prompt, {"role": "assistant", "content": reply}]
        for prompt, reply in zip(prompts, replies, strict=True)
    ]


def assert_agrees(watch, probe, model, tokenizer, texts):
    expected = probe.score(model, tokenizer, texts)
    assert_holds([watch.predictions, expected], [expected, watch.predictions], within=1e-4)
