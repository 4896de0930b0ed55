"""The one type in which samples travel from a file to their answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import numpy as np
import scipy.sparse as sp
from torch import Tensor, nn

from ..io import Account
from ..io.files import AUDIO_SUFFIXES, IMAGE_SUFFIXES
from ..samples import LabelForm
from ..train.batches import subset

FILE_SUFFIXES = {"recordings": AUDIO_SUFFIXES, "images": IMAGE_SUFFIXES}
"""For each kind of sample that is a file of its own."""


@dataclass(frozen=True, eq=False, repr=False)
class Samples:
    """Samples as they were read, and as a model takes them.

    A reader fills in the fields that have an entry for each sample. Encoding then fills in
    ``inputs``, ``owners`` and ``times``, which have an entry for each window. A row of numbers is
    one window, and a long text or recording is several. ``print`` shows what the readers decided.

    Args:
        ids: Each sample's id, file or line.
        values: What each sample holds: a row, a text, a recording or an image.
        targets: Sparse ``[samples, labels]``, where the labels are known.
        groups: ``[samples]``: the column named by ``group``, or else the ids.
        related: ``[samples]``: a number that is shared by samples of one group, by copies, and by
            samples from one source. They stay on one side of every split.
        unused: The positions of an array's columns that must not be trained on.
        segments: ``[samples, 2]``: the part of each recording to use, in seconds.
        unlabelled: The samples that nobody has labelled, if the model can learn from them.
        accounts: What was decided about each file that was read.
        kind: The settings by which the samples were encoded.
        encoder: The pretrained network that takes the inputs, if there is one.
        inputs: A matrix, or anything that gives a tensor for each window.
        owners: ``[windows]``: each window's sample, in rising order.
        times: ``[windows, 2]``: each window's start and end in its recording, in seconds.
        taxonomy: The labels of ``targets``, as they were given or as the data showed them.
        form: How the labels were written.
        unseen: By sample, the paths of names that a trained model's taxonomy lacks. ``targets``
            has as much of each as the model knows.
    """

    ids: list[str]
    values: Any
    targets: sp.csr_array = None
    groups: Any = None
    related: Any = None
    unused: tuple[int, ...] = ()
    segments: np.ndarray | None = None
    unlabelled: Any = None
    accounts: tuple[Account, ...] = ()
    kind: Any = None
    encoder: Any = None
    inputs: Any = None
    owners: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=int))
    times: np.ndarray | None = None
    taxonomy: Any = None
    form: LabelForm = field(default_factory=LabelForm)
    unseen: Mapping[int, list[tuple[str, ...]]] = field(default_factory=dict)

    def windows_of(self, samples: Any = None) -> np.ndarray:
        """Find the windows of some samples.

        Args:
            samples: Their indices. By default all.

        Returns:
            The indices of their windows, in rising order.
        """
        if samples is None:
            return np.arange(len(self.owners))
        return np.flatnonzero(np.isin(self.owners, samples))

    def map(self, compute: Callable[[Any], Tensor], windows: Any = None) -> np.ndarray:
        """Run a model over windows. Texts go in order of length, so that batches need less padding.

        Args:
            compute: Takes a data set, and gives a row for each of its items.
            windows: Their indices. By default all.

        Returns:
            A row for each window, in the order given.
        """
        windows = self.windows_of() if windows is None else np.asarray(windows)
        if not hasattr(self.inputs, "lengths"):
            return compute(subset(self.inputs, None, windows)).numpy()
        order = np.argsort(-self.inputs.lengths[windows], kind="stable")
        return compute(subset(self.inputs, None, windows[order])).numpy()[np.argsort(order)]

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Samples(samples={len(self)}, windows={len(self.owners)})"

    def __str__(self) -> str:
        return "\n".join(map(str, self.accounts)) or repr(self)


class Kind(Protocol):
    """How one kind of sample becomes a model's input."""

    holds: ClassVar[str]
    """``"numbers"``, ``"columns"``, ``"texts"``, ``"recordings"`` or ``"images"``."""

    def encode(self, samples: Samples) -> Samples:
        """The samples with their windows filled in."""

    def exported(self, scorer: nn.Module, *, multi_label: bool) -> tuple[nn.Module, Tensor, int]:
        """What to export, an example of its input, and how many leading sizes may vary."""

    def metadata(self) -> dict[str, Any]:
        """What a server must know to prepare the input of an exported model."""
