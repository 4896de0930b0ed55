"""A backbone and a head, as the training loop takes them."""

from typing import Any

from torch import Tensor, nn

from .loss import at_least_float32, known_mass, masked_bce


class Classifier(nn.Module):
    """A backbone followed by a head, with the head's loss and probabilities.

    A head without ``loss`` and ``probabilities`` methods, such as ``nn.Linear``, is taken to be
    multi-label: it gets :func:`masked_bce` and a sigmoid.

    Args:
        backbone: Any module that returns ``[..., in_channels]``. It may take several inputs.
        head: A module from ``[..., in_channels]`` to logits ``[..., labels]``.

    Example:
        >>> import torch
        >>> model = Classifier(nn.Bilinear(3, 4, 16), nn.Linear(16, 5))
        >>> model(torch.randn(2, 3), torch.randn(2, 4)).shape
        torch.Size([2, 5])
    """

    def __init__(self, backbone: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.backbone, self.head = backbone, head

    def forward(self, *inputs: Any, level: int | None = None, **named_inputs: Any) -> Tensor:
        """Run the backbone and then the head.

        Args:
            *inputs: The backbone's positional arguments, such as ``x, edge_index``.
            level: Passed to the head, as for :meth:`OntologyHead.forward`.
            **named_inputs: The backbone's keyword arguments.

        Returns:
            Logits ``[..., labels]``.
        """
        h = self.backbone(*inputs, **named_inputs)
        return self.head(h) if level is None else self.head(h, level=level)

    def loss(self, logits: Tensor, y: Any, **options: Any) -> Tensor:
        """Compute the head's loss.

        Args:
            logits: ``[..., labels]``.
            y: The targets, as for :meth:`OntologyHead.loss`.
            **options: Weights and label smoothing, as for :meth:`OntologyHead.loss`.

        Returns:
            The mean loss, a scalar.
        """
        return getattr(self.head, "loss", masked_bce)(logits, y, **options)

    def loss_mass(self, y: Any, **weights: Any) -> Tensor:
        """Compute how much a batch counts beside others: the divisor of :meth:`loss`.

        Args:
            y: The targets.
            **weights: The same ``weight`` and ``sample_weight`` as the loss was given.

        Returns:
            A scalar.
        """
        return getattr(self.head, "loss_mass", known_mass)(y, **weights)

    def probabilities(self, logits: Tensor) -> Tensor:
        """Turn logits into the head's probabilities.

        Args:
            logits: ``[..., labels]``.

        Returns:
            ``[..., labels]``, in at least float32.
        """
        return getattr(self.head, "probabilities", Tensor.sigmoid)(at_least_float32(logits))
