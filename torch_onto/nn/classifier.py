"""A backbone and a head, as the training loop takes them."""

from typing import Any

from torch import Tensor, nn

from .loss import at_least_float32, known_mass, masked_bce


class Classifier(nn.Module):
    """``head(backbone(inputs))``, with the head's loss and probabilities.

    A head without ``loss`` and ``probabilities`` methods, such as ``nn.Linear``, is multi-label.
    """

    def __init__(self, backbone: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.backbone, self.head = backbone, head

    def forward(self, inputs: Any, *, level: int | None = None) -> Tensor:
        h = self.backbone(inputs)
        return self.head(h) if level is None else self.head(h, level=level)

    def loss(self, logits: Tensor, y: Tensor) -> Tensor:
        return getattr(self.head, "loss", masked_bce)(logits, y)

    def loss_mass(self, y: Tensor) -> Tensor:
        """What :meth:`loss` divides its sum by."""
        return getattr(self.head, "loss_mass", known_mass)(y)

    def probabilities(self, logits: Tensor) -> Tensor:
        return getattr(self.head, "probabilities", Tensor.sigmoid)(at_least_float32(logits))
