"""A Hugging Face encoder as a backbone."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import torch
from torch import Tensor, nn

from ..._extras import require
from ..._messages import quoted

PADDING = -1
"""Marks the positions after the end of a text."""

_LAYERS = ("Pooling", "Dense", "Normalize", "LayerNorm", "Dropout")


class PretrainedEncoder(nn.Module):
    """A pretrained text or audio model that gives one vector for each input.

    Use :meth:`from_name` to load one. A text model gives what sentence-transformers gives, with
    the model's own pooling, dense layers and normalization. CLAP gives its audio embedding. Any
    other audio model gives the mean of its states over time and over all layers, because the last
    layers of a speech model have dropped what is not speech.

    Args:
        config: The model's configuration.
        share: The share of an audio model's output that covers the input, where the input is
            padded to a fixed length.
        model: The model itself. Without it, one is built with random weights.
        modules_after: The sentence-transformers modules that follow a text model, each as its
            class name and its configuration. Without any, the tokens' states are averaged.
        skipped: How many leading tokens, those of a prompt, are left out of the pooling.
        out_channels: The size of each vector. By default the model's hidden size.

    Shapes:
        - **input:** token ids ``[batch, tokens]`` padded with -1, or a batch of what an audio
          model's feature extractor gives
        - **output:** ``[batch, out_channels]``
    """

    def __init__(
        self,
        config: dict[str, Any],
        share: float = 1.0,
        model: Any = None,
        *,
        modules_after: list[tuple[str, dict[str, Any]]] | None = None,
        skipped: int = 0,
        out_channels: int | None = None,
    ) -> None:
        super().__init__()
        self.config = without_code(config)
        if model is None:
            library = transformers()
            settings = library.AutoConfig.for_model(**self.config)
            model = library.AutoModel.from_config(settings, trust_remote_code=False)
        # T5's encoder may have been saved alone, with a configuration that denies any decoder.
        if model.config.is_encoder_decoder or "num_decoder_layers" in config:
            model = model.get_encoder()
        if self._is_clap:
            del model.text_model, model.text_projection
            out_channels = model.config.projection_dim
        self.encoder = model.float()
        self.after = nn.Sequential(*(_module(*each) for each in modules_after or []))
        self.share, self.modules_after, self.skipped = share, modules_after, skipped
        self.out_channels = out_channels or int(model.config.hidden_size)

    @classmethod
    def from_name(cls, name: str, *, share: float = 1.0) -> Self:
        """Load a model with safetensors weights and no code of its own.

        Args:
            name: Its name on the Hugging Face hub, or its folder.
            share: As for the class.

        Returns:
            The encoder, on the CPU.
        """
        library = transformers()
        config = library.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if type(config) not in library.FEATURE_EXTRACTOR_MAPPING:
            return cls.from_sentence_transformer(load_sentence_transformer(name))
        # Many checkpoints lack the weights for masking, and the mean needs every layer.
        for key, off in {"apply_spec_augment": False, "layerdrop": 0.0}.items():
            if hasattr(config, key):
                setattr(config, key, off)
        options = {"config": config, "use_safetensors": True, "trust_remote_code": False}
        with without_loading_bars():
            model = library.AutoModel.from_pretrained(name, **options)
        return cls(described(model), share, model)

    @classmethod
    def from_sentence_transformer(cls, source: Any) -> Self:
        """Take the network of a ``SentenceTransformer``, whose transformer is shared, not copied.

        Args:
            source: A transformer, followed by any of Pooling, Dense, Normalize, LayerNorm and
                Dropout.

        Returns:
            The encoder, in evaluation mode.
        """
        first, *rest = source
        kinds = [type(module).__name__ for module in source]
        if kinds[:2] != ["Transformer", "Pooling"] or not set(kinds[1:]) <= set(_LAYERS):
            raise ValueError(
                f"A text encoder must be a transformer, its pooling, and then any of "
                f"{quoted(_LAYERS[1:])}, but this one has {quoted(kinds)}. Choose another."
            )
        encoder = cls(
            described(first.auto_model),
            model=first.auto_model,
            modules_after=[(type(each).__name__, each.get_config_dict()) for each in rest],
            skipped=0 if rest[0].include_prompt else prompt_of(source)[1],
            out_channels=source.get_embedding_dimension(),
        )
        encoder.after.load_state_dict(nn.Sequential(*rest).state_dict())
        return encoder.to(source.device).eval()

    def forward(self, inputs: Tensor) -> Tensor:
        """Encode a batch.

        Args:
            inputs: Token ids ``[batch, tokens]`` padded with -1, or an audio model's features.

        Returns:
            ``[batch, out_channels]``.
        """
        return self._of_audio(inputs) if inputs.is_floating_point() else self._of_tokens(inputs)

    @property
    def _is_clap(self) -> bool:
        return self.config["model_type"] == "clap"

    def _of_audio(self, inputs: Tensor) -> Tensor:
        if self._is_clap:  # No window is longer than the model's input, so nothing is fused.
            is_longer = inputs.new_zeros(inputs.size(0), 1, dtype=torch.bool)
            return self.encoder.get_audio_features(inputs, is_longer).pooler_output
        layers = self.encoder(inputs, output_hidden_states=True).hidden_states
        covered = max(1, round(self.share * layers[-1].size(1)))
        return torch.stack([states[:, :covered].mean(1) for states in layers]).mean(0)

    def _of_tokens(self, inputs: Tensor) -> Tensor:
        if not torch.compiler.is_compiling():
            inputs = inputs[:, : max(1, int((inputs != PADDING).sum(1).max()))]
        mask = (inputs != PADDING).long()
        padded = inputs.masked_fill(inputs == PADDING, self.config.get("pad_token_id") or 0)
        states = self.encoder(input_ids=padded, attention_mask=mask).last_hidden_state
        if not self.after:
            return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)
        pooled = mask * (torch.arange(mask.size(1), device=mask.device) >= self.skipped)
        features = self.after({"token_embeddings": states, "attention_mask": pooled})
        return features["sentence_embedding"][:, : self.out_channels]


def transformers() -> Any:
    return require("transformers", "A pretrained encoder", package='"torch-onto[encoders]"')


@contextmanager
def without_loading_bars() -> Iterator[None]:
    """Hide Transformers' bar for reading weights. Those for downloads stay."""
    set_hook = transformers().logging.set_tqdm_hook
    before = set_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
    try:
        yield
    finally:
        set_hook(before)


def load_sentence_transformer(name: str) -> Any:
    """A hub's model or a folder, on the CPU and in float32."""
    options = {"use_safetensors": True, "dtype": torch.float32}
    with without_loading_bars():
        library = _sentence_transformers()
        source = library.SentenceTransformer(name, device="cpu", model_kwargs=options)
    if getattr(source.tokenizer, "pad_token", "") is None:  # As with GPT-2.
        source.tokenizer.pad_token = source.tokenizer.eos_token
    return source


def prompt_of(source: Any) -> tuple[str, int]:
    """A ``SentenceTransformer``'s default prompt, and how many tokens come before the text."""
    prompt = source.prompts.get(source.default_prompt_name) or ""
    return prompt, int(source.preprocess(["text"], prompt=prompt).get("prompt_length", 0))


def _sentence_transformers(part: str = "") -> Any:
    return require(
        f"sentence_transformers{part}", "A text encoder", package='"torch-onto[encoders]"'
    )


def _module(kind: str, config: dict[str, Any]) -> nn.Module:
    """A stored file chooses only among the listed modules and PyTorch's activations."""
    if kind not in _LAYERS:
        raise ValueError(f'"{kind}" is not a module of a text encoder.')
    if kind == "Dense":
        name = config["activation_function"].rpartition(".")[2]
        activation = getattr(nn, name, None)
        if not (isinstance(activation, type) and issubclass(activation, nn.Module)):
            raise ValueError(f'The activation "{name}" is not one of torch.nn.')
        config = config | {"activation_function": activation()}
    return getattr(_sentence_transformers(".sentence_transformer.modules"), kind)(**config)


def described(model: Any) -> dict[str, Any]:
    return json.loads(model.config.to_json_string(use_diff=False))


def without_code(config: dict[str, Any]) -> dict[str, Any]:
    """These keys can name code on a hub, and a saved file must never run any."""
    return {
        key: without_code(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if not (str(key).startswith("_") or key == "auto_map" or "implementation" in str(key))
    }
