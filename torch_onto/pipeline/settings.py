"""What a user chooses about training, and the backbone and recipe that follow from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import nn

from ..nn import Classifier, LightCnn, PretrainedEncoder
from ..taxonomy import Taxonomy
from ..text.encoders import DEFAULT_ENCODER
from ..train import Recipe, embed
from ..train.batches import subset
from ..train.processes import processes
from .kinds import Items
from .source import Samples, Source

_AUDIO_STEPS = 2500


@dataclass(frozen=True)
class Settings:
    """Whatever is ``None`` is chosen from the data."""

    text: str | None = None
    """The heading of a column of texts."""
    encoder: str | None = None
    """A pretrained encoder's hub name or folder."""
    fine_tune: bool = False
    seconds: float | None = None
    """The length of an audio window."""
    multi_label: bool | None = None
    epochs: int | None = None
    members: int = 5
    """How many networks to average, over features or a frozen encoder."""
    validation: float = 0.2
    seed: int = 0

    def __post_init__(self) -> None:
        if self.fine_tune and self.encoder_name is None:
            raise ValueError("Only a pretrained encoder can be fine-tuned. Name one with encoder=.")

    @property
    def encoder_name(self) -> str | None:
        return self.encoder or (DEFAULT_ENCODER if self.text else None)

    def samples(self, source: Source, taxonomy: Taxonomy) -> Samples:
        return source.learn(
            taxonomy, text=self.text, encoder=self.encoder_name, seconds=self.seconds
        )

    def trains_backbone(self, samples: Samples) -> bool:
        return self.fine_tune or (self.encoder_name is None and samples.items.times is not None)

    def backbone(self, samples: Samples) -> nn.Module:
        if self.encoder_name is not None:
            share = getattr(samples.inputs, "share", 1.0)
            return PretrainedEncoder.from_name(self.encoder_name, share=share)
        from ..audio import SpectrogramAugment

        return nn.Sequential(SpectrogramAugment(), LightCnn())

    def frozen_features(self, samples: Samples) -> tuple[Any, list[nn.Module]]:
        """A matrix with a row for each input, and the encoder that gave it, if one did."""
        items: Items = samples.items
        if self.encoder_name is None:
            return items.inputs, []
        encoder = self.backbone(samples).requires_grad_(False)
        model = Classifier(encoder, nn.Identity()).to(processes().device)
        return embed(model, subset(items.inputs, None), batch_size=16).numpy(), [encoder]

    def recipe(self, count: int) -> Recipe:
        """For a backbone that is trained on this many inputs."""
        if self.fine_tune:
            epochs = self.epochs or 4
            return Recipe(epochs=epochs, batch_size=16, backbone_lr=5e-5, seed=self.seed)
        batch_size = int(np.clip(count // 8, 4, 32))
        epochs = self.epochs or int(np.clip(_AUDIO_STEPS * batch_size // count, 3, 60))
        return Recipe(epochs=epochs, batch_size=batch_size, validate_after=0.8, seed=self.seed)
