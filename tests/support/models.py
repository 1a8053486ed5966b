"""Real architectures with random weights, small enough to load in a moment."""

import json
from pathlib import Path

import tokenizers
import torch
import transformers

from tests.support.api import WORDS
from tests.support.templates import TEMPLATES

ROOT = Path(__file__).parents[2]
REVIEWS = json.loads((ROOT / "examples/reviews.json").read_text())["rows"]
PRETRAINED = "HuggingFaceTB/SmolLM2-135M"

POSITIONS, DEPTH, WIDTH = 128, 4, 32
CHAT_TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content | trim }}"
    "<|endoftext|>\n{% endfor %}{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)

_SIZES = {
    "hidden_size": WIDTH,
    "num_hidden_layers": DEPTH,
    "num_attention_heads": 4,
    "max_position_embeddings": POSITIONS,
    "initializer_range": 0.1,
}
_ROTARY = {"num_key_value_heads": 2, "head_dim": 8, "intermediate_size": 64}
ARCHITECTURES = {
    "llama": _ROTARY,
    "gemma3_text": _ROTARY
    | {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"] * 2},
    "qwen2": _ROTARY,
    "qwen3": _ROTARY,
    "gpt2": {},
    "gpt_neox": {"intermediate_size": 64},
    "bert": {"intermediate_size": 64},
    "esm": {"intermediate_size": 64, "position_embedding_type": "rotary", "mask_token_id": 3},
}


def byte_tokenizer(frame=None, bos=True, chat=False):
    backend = tokenizers.Tokenizer(tokenizers.models.BPE())
    # Like many real vocabularies, this one has no token for some control characters.
    backend.normalizer = tokenizers.normalizers.Replace("\x04", "")
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=900,
        special_tokens=["<pad>", "<s>", "<|endoftext|>", "<|turn|>"],
        initial_alphabet=tokenizers.pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    whole_words = [f" {word}" for words in WORDS.values() for word in words] * 50
    backend.train_from_iterator([row["text"] for row in REVIEWS] + whole_words, trainer)
    if frame:
        backend.post_processor = tokenizers.processors.TemplateProcessing(
            single=frame, special_tokens=[("<s>", 1), ("<|endoftext|>", 2)]
        )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        bos_token="<s>" if bos else None,
        eos_token="<|endoftext|>",
        chat_template=CHAT_TEMPLATE if chat else None,
    )


def _tokenizer(architecture, folder):
    if architecture == "esm":
        vocabulary = folder / "vocab.txt"
        vocabulary.write_text("\n".join(["<pad>", "<cls>", "<eos>", "<mask>", "<unk>", *"ACGT"]))
        return transformers.EsmTokenizer(str(vocabulary))
    if architecture == "bert":
        return byte_tokenizer("<s> $A <|endoftext|>")
    if architecture in ("llama", "gemma3_text"):
        return byte_tokenizer("<s> $A", chat=True)
    tokenizer = byte_tokenizer(bos=architecture != "qwen3")
    tokenizer.chat_template = TEMPLATES["no developer"] if architecture == "qwen2" else None
    return tokenizer


def save_tiny_model(architecture, folder, seed=0, like=None, head=False, **more):
    """An architecture that is not listed takes the sizes and tokenizer of one that it is `like`."""
    listed = architecture if architecture in ARCHITECTURES else like
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = _tokenizer(listed, folder)
    ids = {"vocab_size": len(tokenizer), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    options = _SIZES | ARCHITECTURES[listed] | ids
    if text := more.pop("text", None):  # beside a tower for images
        options = {"text_config": options | text, "pad_token_id": 0}
    options = {name: value for name, value in (options | more).items() if value is not None}
    config = transformers.AutoConfig.for_model(architecture, **options)
    torch.manual_seed(seed)
    kind = transformers.AutoModelForCausalLM if head else transformers.AutoModel
    network = kind.from_config(config)
    for parameter in network.parameters():
        if parameter.dim() == 1:  # gains of one and biases of zero would hide a mistake
            parameter.data += 0.1 * torch.randn_like(parameter)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
