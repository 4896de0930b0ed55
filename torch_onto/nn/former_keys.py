"""Opens an ``OntologyHead``'s weights as release 0.3.0 stored them, before it had parts."""

from typing import Any

from torch import Tensor, nn

from .scorers import PerLevel


def current_names(model: nn.Module) -> dict[str, str]:
    """Map the name that 0.3.0 gave each of a model's parameters to today's, where they differ."""
    return {
        f"{path}.{_former_key(head, key)}".lstrip("."): f"{path}.{key}".lstrip(".")
        for path, head in model.named_modules()
        if hasattr(head, "scorer")
        for key, _ in head.named_parameters()
    }


def upgrade_state(head: Any, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Rename the keys in place, before ``load_state_dict`` reads them."""
    if f"{prefix}by_level" not in state:
        return
    if f"{prefix}down.0.bias" in state and not (head.transfer and head.transfer.learn):
        raise ValueError(
            "These weights include learned transfers, which head= no longer turns on. Build the "
            "same head with OntologyHead(..., head=..., transfer=True, pooling=0)."
        )
    current = head.state_dict()
    for key, own in current.items():
        former = prefix + _former_key(head, key)
        # What 0.3.0 did not store follows from the taxonomy, or is a count of 0.
        is_constant = key.startswith(("transfer.", "likelihood.last_labels"))
        if former in state:
            state[prefix + key] = state[former]
        elif key.startswith("pooling."):
            state[prefix + key] = own.new_zeros(own.shape)
        elif is_constant and key not in dict(head.named_parameters()):
            state[prefix + key] = own
    renamed = {_former_key(head, key) for key in current} - current.keys()
    for key in {*renamed, "by_level", "by_label", "blend", "pooling.is_exact"}:
        state.pop(prefix + key, None)


def _former_key(head: Any, key: str) -> str:
    if isinstance(head.scorer, PerLevel):
        key = key.replace("scorer.columns", "by_label").replace("scorer.parts.", "heads.", 1)
    elif key.startswith("scorer."):
        key = key.replace("scorer.", "heads.0.", 1)
    return key.removeprefix("transfer.")
