"""Texts to tokens, and to vectors."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from ..._extras import require
from .pretrained import PADDING, PretrainedEncoder, load_sentence_transformer, prompt_of

_TOKENS_AT_ONCE = 1536
"""A larger batch outgrows a CPU's cache, and is slower."""
_TOKENS_ON_ACCELERATOR = 32_768
_TEXTS_AT_ONCE = 1024
_PROBE = "A short text, to check the Encoder."


class TextEncoder(nn.Module):
    """A tokenizer and a pretrained network, which give the vectors of sentence-transformers.

    Unlike a ``SentenceTransformer``, it is stored whole by :func:`~torch_onto.save`. Use
    :meth:`from_name` to load one, and :meth:`encode` to embed texts.

    Args:
        network: Maps token ids to vectors.
        tokenizer: The whole tokenizer, as JSON.
        tokens: The most tokens that the network takes at once.
        prompt: What is put before each text.
    """

    def __init__(
        self, network: PretrainedEncoder, tokenizer: str, tokens: int, prompt: str = ""
    ) -> None:
        super().__init__()
        self.network, self.tokenizer, self.tokens, self.prompt = network, tokenizer, tokens, prompt
        self.out_channels = network.out_channels

    @classmethod
    def from_name(cls, source: Any) -> Self:
        """Load an encoder with its own pooling, dense layers, default prompt and length.

        Args:
            source: A name on the Hugging Face hub, a folder, or a ``SentenceTransformer``.

        Returns:
            The encoder in evaluation mode. One that was named is on the CPU.
        """
        if isinstance(source, str | os.PathLike):
            source = load_sentence_transformer(str(source))
        network = PretrainedEncoder.from_sentence_transformer(source)
        tokenizer = source.tokenizer.backend_tokenizer.to_str()
        tokens = min(source.max_seq_length, 2**20)  # "No limit" is written as 1e30.
        encoder = cls(network, tokenizer, tokens, prompt_of(source)[0]).eval()
        expected = source.encode([_PROBE], show_progress_bar=False)
        if not np.allclose(encoder.encode([_PROBE]), expected, rtol=1e-2, atol=1e-3):
            raise ValueError(
                "This encoder prepares its texts in a way that cannot be stored, such as with a "
                "chat template. Choose another."
            )
        return encoder

    def forward(self, token_ids: Tensor) -> Tensor:
        """Encode texts that are already tokenized.

        Args:
            token_ids: ``[batch, tokens]``, padded with -1.

        Returns:
            ``[batch, out_channels]``.
        """
        return self.network(token_ids)

    def tokenize(self, texts: Sequence[str]) -> "TokenRows":
        """The token ids that :meth:`encode` reads of each text."""
        windows = token_windows(texts, self.tokenizer, self.tokens, self.prompt)
        return TokenRows([first for first, *_ in windows])

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Embed texts on the module's device, in batches of similar length.

        A text is cut off after ``tokens`` tokens, as in sentence-transformers.

        Args:
            texts: The texts.

        Returns:
            ``[texts, out_channels]`` in float32.
        """
        return self.embed(self.tokenize(texts))

    @torch.no_grad()
    def embed(self, rows: "TokenRows") -> np.ndarray:
        """As :meth:`encode`, for texts that are already tokenized."""
        vectors = torch.empty(len(rows), self.out_channels)
        device, was_training = next(self.parameters()).device, self.training
        batches = rows.batches(_TOKENS_AT_ONCE if device.type == "cpu" else _TOKENS_ON_ACCELERATOR)
        self.eval()
        try:
            for batch in tqdm(batches, "encoding", leave=False, delay=5, disable=None):
                vectors[batch] = self(rows.padded(batch).to(device)).float().cpu()
        finally:
            self.train(was_training)
        return vectors.numpy()


class TokenRows:
    """Sequences of token ids of any length. Each is padded only when it is used."""

    def __init__(self, rows: list[Tensor]) -> None:
        self.rows, self.lengths = rows, np.array(list(map(len, rows)), dtype=int)
        self._width = int(self.lengths.max(initial=1))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Tensor:
        row = self.rows[index]
        return nn.functional.pad(row, (0, self._width - len(row)), value=PADDING)

    def padded(self, indices: Sequence[int]) -> Tensor:
        """These rows as one batch ``[rows, tokens]``."""
        rows = [self.rows[index] for index in indices]
        padded = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=PADDING)
        return nn.functional.pad(padded, (0, int(not padded.size(1))), value=PADDING)

    def batches(self, tokens: int) -> list[list[int]]:
        """All rows, the longest first, in batches of about this many tokens."""
        order, batches, start = np.argsort(-self.lengths, kind="stable"), [], 0
        while start < len(order):
            count = max(1, tokens // max(1, self.lengths[order[start]]))
            batches.append(order[start : start + count].tolist())
            start += count
        return batches


def token_windows(
    texts: Sequence[str], tokenizer: str, tokens: int, prompt: str = ""
) -> list[list[Tensor]]:
    """Each text's token ids, in as many windows of at most ``tokens`` as cover it.

    Every window has the prompt and the tokenizer's special tokens.
    """
    parsed = parsed_tokenizer(tokenizer)
    prompt_tokens = len(parsed.encode(prompt, add_special_tokens=False))
    found = []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        prompted = [prompt + text for text in texts[start : start + _TEXTS_AT_ONCE]]
        found += [_windows(whole, tokens, prompt_tokens) for whole in parsed.encode_batch(prompted)]
    return found


def _windows(whole: Any, tokens: int, prompt_tokens: int) -> list[Tensor]:
    ids = torch.tensor(whole.ids, dtype=torch.long)
    if len(ids) <= tokens:
        return [ids]
    own = np.flatnonzero(np.equal(whole.sequence_ids, 0))
    head, body, tail = ids.tensor_split([own[0] + prompt_tokens, own[-1] + 1])
    return [torch.cat([head, part, tail]) for part in body.split(tokens - len(head) - len(tail))]


@lru_cache(maxsize=2)
def parsed_tokenizer(tokenizer: str) -> Any:
    library = require("tokenizers", "A text encoder", package='"torch-onto[encoders]"')
    parsed = library.Tokenizer.from_str(tokenizer)
    parsed.no_padding()
    parsed.no_truncation()
    return parsed
