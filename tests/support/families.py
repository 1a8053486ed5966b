"""Model families, by transformers' names, with what each needs to be tiny."""

_EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 16}
_VISION = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "image_size": 16,
    "patch_size": 8,
}
_LATENT = {"kv_lora_rank": 8, "q_lora_rank": 8, "qk_rope_head_dim": 4, "qk_nope_head_dim": 4}
_MROPE = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 1, 1]}
_PER_LAYER = {"vocab_size_per_layer_input": 900, "hidden_size_per_layer_input": 8}


def _with_tower(text_type, text=(), **vision):
    return {"text": {"model_type": text_type, **dict(text)}, "vision_config": _VISION | vision}


WORKING = {
    **{name: {} for name in ("mistral", "gemma", "gemma2", "phi", "phi3", "olmo2", "olmo3")},
    **{name: {} for name in ("granite", "cohere2", "smollm3", "starcoder2", "glm4", "exaone4")},
    "mixtral": {"num_local_experts": 4, **_EXPERTS},
    "qwen3_moe": {"num_experts": 4, **_EXPERTS},
    "gpt_oss": {"num_local_experts": 4, "sliding_window": 8, **_EXPERTS},
    "deepseek_v3": {"n_routed_experts": 4, "n_group": 1, "topk_group": 1, "v_head_dim": 8}
    | {"num_key_value_heads": 4, "head_dim": 4, **_EXPERTS, **_LATENT},
    "lfm2": {"layer_types": ["conv", "full_attention"] * 2},
    "mamba": {"like": "gpt2"},
    "falcon": {"like": "gpt2"},
    "bloom": {"like": "gpt2"},
    "opt": {"like": "gpt2", "ffn_dim": 64, "word_embed_proj_dim": 32},
    "gptj": {"like": "gpt2", "rotary_dim": 4},
    "mpt": {"like": "gpt2", "max_position_embeddings": None, "max_seq_len": 128},
    **{name: {"like": "bert"} for name in ("roberta", "xlm-roberta", "electra", "deberta-v2")},
    "distilbert": {"like": "bert", "hidden_dim": 64},
    "modernbert": {"like": "bert", "cls_token_id": 1, "sep_token_id": 2},
    "gemma3": _with_tower("gemma3_text") | {"mm_tokens_per_image": 4},
    "llava": _with_tower("llama", model_type="clip_vision_model"),
    "idefics3": _with_tower("llama"),
    "qwen2_5_vl": _with_tower(
        "qwen2_5_vl_text", {"rope_parameters": _MROPE}, depth=1, num_heads=2, out_hidden_size=32
    ),
}
# With what the refusal says.
REFUSED = {
    "albert": ({"like": "bert"}, "whose layers share one block"),
    "t5": ({"like": "gpt2", "d_ff": 64, "d_kv": 8}, "encoder-decoder"),
    "xlnet": (
        {"like": "gpt2", "d_inner": 64, "d_head": 8, "max_position_embeddings": None},
        r"not \[texts, tokens, width\]",
    ),
    "gemma3n_text": (
        {"num_kv_shared_layers": 0, "laurel_rank": 4, **_PER_LAYER}
        | {"activation_sparsity_pattern": [0.0] * 4},
        r"not \[texts, tokens, width\]",
    ),
    "mllama": (
        _with_tower(
            "mllama_text_model",
            {"cross_attention_layers": [1]},
            attention_heads=2,
            num_global_layers=1,
            intermediate_layers_indices=[0],
            vision_output_dim=32,
        ),
        "does not run the blocks",
    ),
}
