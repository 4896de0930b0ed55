"""A Hugging Face encoder as a backbone."""

import json
from typing import Any, Self

import torch
from torch import Tensor, nn

from ..._extras import require

PADDING = -1
"""Marks the positions after the end of a text."""


class PretrainedEncoder(nn.Module):
    """The mean of an encoder's states over a text or a recording. Use :meth:`from_name`.

    Text takes the last layer. Audio takes the mean of all layers, because the last ones of a speech
    model have dropped what is not speech.

    Args:
        config: The model's configuration.
        share: How much of the encoder's output covers the input, where it pads to a fixed length.
        model: The model itself. Without it, one is built with random weights.

    Shapes:
        Token ids ``[batch, tokens]`` padded with -1, or what an audio model's feature extractor
        gives, to ``[batch, out_channels]``.
    """

    def __init__(self, config: dict[str, Any], share: float = 1.0, model: Any = None) -> None:
        super().__init__()
        # These keys can name code on a hub, and a saved file must never run any.
        self.config = {
            key: value
            for key, value in config.items()
            if not (key.startswith("_") or key == "auto_map" or "implementation" in key)
        }
        if model is None:
            library = transformers()
            described = library.AutoConfig.for_model(**self.config)
            model = library.AutoModel.from_config(described, trust_remote_code=False)
        self.encoder = (model.get_encoder() if model.config.is_encoder_decoder else model).float()
        self.share, self.out_channels = share, int(model.config.hidden_size)

    @classmethod
    def from_name(cls, name: str, *, share: float = 1.0) -> Self:
        """Load a hub's model or a folder. Its weights must be safetensors."""
        options = {"use_safetensors": True, "trust_remote_code": False}
        model = transformers().AutoModel.from_pretrained(name, **options)
        # Many checkpoints lack the weights for masking, and the mean needs every layer.
        for name, off in {"apply_spec_augment": False, "layerdrop": 0.0}.items():
            if hasattr(model.config, name):
                setattr(model.config, name, off)
        return cls(json.loads(model.config.to_json_string(use_diff=False)), share, model)

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.is_floating_point():
            layers = self.encoder(inputs, output_hidden_states=True).hidden_states
            covered = max(1, round(self.share * layers[-1].size(1)))
            return torch.stack([states[:, :covered].mean(1) for states in layers]).mean(0)
        if not torch.compiler.is_compiling():
            inputs = inputs[:, : int((inputs != PADDING).sum(1).max())]
        mask = inputs != PADDING
        padded = inputs.masked_fill(~mask, self.config.get("pad_token_id") or 0)
        states = self.encoder(input_ids=padded, attention_mask=mask.long()).last_hidden_state
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)


def transformers() -> Any:
    return require("transformers", "A pretrained encoder", package='"torch-onto[encoders]"')
