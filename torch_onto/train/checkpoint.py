"""A run's whole state in one safetensors file."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from ..io import StrPath
from ..io.stored import StoredFormat
from ..storage.weights import write_weights

FORMAT = StoredFormat("checkpoint", version=2)
type Weights = dict[str, Tensor]


@dataclass
class Checkpoint:
    model: Weights
    best: Weights
    """Empty until a validation has run."""
    optimizer: dict[str, Weights]
    """The state of each parameter, by its name."""
    run: dict[str, Any]
    """What must be the same to resume: the recipe and a fingerprint of the data."""
    history: dict[str, Any]

    def write(self, path: StrPath) -> None:
        sections = {"model": self.model, "best": self.best}
        sections |= {f"optimizer.{name}": state for name, state in self.optimizer.items()}
        tensors = {
            f"{section}/{name}": tensor
            for section, weights in sections.items()
            for name, tensor in weights.items()
        }
        write_weights(tensors, path, FORMAT.metadata(run=self.run, history=self.history))

    @classmethod
    def read(cls, path: StrPath) -> "Checkpoint":
        sections: dict[str, Weights] = {}
        with FORMAT.open(path, "pt") as (file, header):
            for key in list(file.keys()):
                section, name = key.split("/", 1)
                sections.setdefault(section, {})[name] = file.get_tensor(key).clone()
            model, best = sections.pop("model"), sections.pop("best", {})
            optimizer = {section.partition(".")[2]: state for section, state in sections.items()}
            return cls(model, best, optimizer, header["run"], header["history"])


def load_weights(model: nn.Module, path: StrPath) -> None:
    """Give a model a checkpoint's best weights, or its latest if nothing was validated.

    Args:
        model: A model that is built like the one that was trained.
        path: The file that :func:`fit` wrote.
    """
    checkpoint = Checkpoint.read(path)
    restore(model, checkpoint.best or checkpoint.model, path)


def restore(model: nn.Module, weights: Weights, path: StrPath) -> None:
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        raise ValueError(f"{path} is from a model that was built another way. {error}") from None


def snapshot(weights: Weights) -> Weights:
    return {
        name: value.detach().to("cpu", copy=True).contiguous() for name, value in weights.items()
    }
