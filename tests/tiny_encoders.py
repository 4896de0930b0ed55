"""Tiny random encoders, saved as a user's would be."""

from pathlib import Path

import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

SMALL = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
}
WORDS = {"dog": "barks", "cat": "purrs", "car": "honks", "bus": "stops"}


def text_tokenizer(folder):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "it", *WORDS.values()]
    vocabulary = {word: index for index, word in enumerate(words)}
    tokenizer = transformers.BertTokenizer(vocabulary, model_max_length=64)
    tokenizer.save_pretrained(folder)
    return tokenizer


def text_model(
    folder, pooling="mean", dense=False, prompt="", include_prompt=True, spread=0.5, **options
):
    """A sentence encoder of at most 16 tokens. Weights of a small ``spread`` keep words apart."""
    config = transformers.BertConfig(vocab_size=10, initializer_range=spread, **SMALL)
    transformers.BertModel(config).save_pretrained(Path(folder, "plain"))
    text_tokenizer(Path(folder, "plain"))
    parts = [
        modules.Transformer(str(Path(folder, "plain")), max_seq_length=16),
        modules.Pooling(16, pooling, include_prompt),
        *([modules.Dense(16, 12), modules.Normalize()] if dense else []),
    ]
    if prompt:
        options |= {"prompts": {"own": prompt}, "default_prompt_name": "own"}
    model = SentenceTransformer(modules=parts, device="cpu", **options)
    model.save(str(folder), create_model_card=False)
    return str(folder)
