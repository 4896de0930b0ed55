"""Shrinkage: labels with few examples borrow from their parents."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..taxonomy import Taxonomy
from .loss import at_least_float32, can_read
from .sparse import SparseMatrix

_UNSEEN_COUNT, _LEAST_OWN_SHARE = 0.1, 0.02
_NEGLIGIBLE = 1e-3
# For labels whose weights were guessed from their names. Chosen on WordNet's food and devices.
_GUESS_SHARE, _GUESS_EXAMPLES = 0.7, 20
_SIBLING_SHARE = 0.5
_CELLS_IN_CACHE = 2**18
"""A CPU takes the dozen steps several times faster on this many logits at a time."""


class _Mixture(NamedTuple):
    matrix: SparseMatrix
    offset: Tensor
    is_pooled: Tensor
    uses_siblings: bool


class ParentPooling(nn.Module):
    r"""Shrinks each label's log-probability towards its parents' (partial pooling).

    A label with :math:`n` positive examples keeps the share :math:`w = n / (n + k)` of its own:

    .. math:: \log p'_c = w \log p_c + (1 - w)\,\mathrm{mean}_{a \in parents(c)}
        \left(\log p'_a + \log \frac{n_c + 0.1}{n_a + 1}\right)

    So a label that training never showed is nearly its parent, scaled down. The share is at least
    0.02, which still ranks samples where the parent cannot, as under a root that they all have.
    Until :meth:`set_counts` is called, it changes nothing.

    Args:
        taxonomy: Whose parents to borrow from.
        strength: :math:`k`, in examples. 0 turns the shrinkage off, except for labels that
            :func:`update_head` added, which have nothing else to go by.

    Shapes:
        Logits ``[..., labels]`` to logits ``[..., labels]``.

    Example:
        >>> pooling = ParentPooling(Taxonomy.from_dict({"animal": ["dog", "cat"]}), 0.25)
        >>> pooling.set_counts(torch.tensor([9, 9, 0]))
        >>> pooling(torch.zeros(3)).sigmoid().round(decimals=2)
        tensor([0.5000, 0.5000, 0.0100])
    """

    counts: Tensor
    is_guessed: Tensor
    added_in: Tensor

    def __init__(self, taxonomy: Taxonomy, strength: float) -> None:
        super().__init__()
        if not 0 <= strength < np.inf:
            raise ValueError(f"pooling must be 0 or more, but is {strength}.")
        self.taxonomy, self.strength = taxonomy, float(strength)
        self.register_buffer("counts", torch.zeros(len(taxonomy), dtype=torch.long))
        self.register_buffer("is_guessed", torch.zeros(len(taxonomy), dtype=torch.bool))
        # The update that brought each label, or 0.
        self.register_buffer("added_in", torch.zeros(len(taxonomy), dtype=torch.long))
        # Not a submodule: it follows from the counts, and its size changes with them.
        self._mixture: _Mixture | None = None
        self._built_from: tuple[float, Tensor, Tensor] | None = None
        self.register_load_state_dict_post_hook(ParentPooling._refresh)

    def set_counts(self, positives: Tensor, *, keep: bool = False) -> None:
        """Take each label's number of positive examples.

        Args:
            positives: ``[labels]``, counted over the whole training set.
            keep: Leave the labels that have a count already as they are.
        """
        self.taxonomy.check_width(positives.shape, "positives")
        positives = positives.to(self.counts)
        self.counts.copy_(positives.where(self.counts == 0, self.counts) if keep else positives)
        self.train(self.training)

    def forward(self, logits: Tensor) -> Tensor:
        """Shrink independent labels, in training mode as in evaluation mode.

        Args:
            logits: ``[..., labels]``.

        Returns:
            Logits ``[..., labels]``.
        """
        mixture = self._current()
        if mixture is None:
            return logits
        if not can_read(logits) or logits.numel() <= _CELLS_IN_CACHE:
            return _pooled(mixture, logits)
        parts = logits.reshape(-1, logits.size(-1)).split(1 + _CELLS_IN_CACHE // logits.size(-1))
        return torch.cat([_pooled(mixture, part) for part in parts]).view(logits.shape)

    def log_ratio(self, probabilities: Callable[[], Tensor]) -> Tensor | None:
        """Compute by how much shrinkage changes each log-probability.

        Args:
            probabilities: Returns ``[samples, labels]``. It is called only if a label shrinks.

        Returns:
            ``[samples, labels]``, or ``None`` if nothing changes.
        """
        mixture = self._current()
        if mixture is None:
            return None
        p = probabilities()
        log_p = p.clamp(min=1e-30).log()
        pooled = _mixed(mixture, log_p, lambda: (1 - p).clamp(min=1e-6).log())
        return torch.where(mixture.is_pooled.to(p.device), pooled - log_p, 0)

    def train(self, mode: bool = True) -> Self:
        """Set the mode. Evaluation mode also prepares the shrinkage from the current counts.

        Args:
            mode: ``True`` for training, and ``False`` for evaluation.

        Returns:
            This module.
        """
        if not mode:
            self._refresh()  # A compiled or exported forward cannot.
        return super().train(mode)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.counts)}, strength={self.strength:g})"

    def _current(self) -> _Mixture | None:
        if not torch.compiler.is_compiling():
            self._refresh()
        return self._mixture

    def _refresh(self, *_: Any) -> None:
        built, counts, is_guessed = self._built_from, self.counts, self.is_guessed
        if counts.is_meta or (
            built is not None
            and (built[0], built[1].device) == (self.strength, counts.device)
            and built[1].equal(counts)
            and built[2].equal(is_guessed)
        ):
            return
        with torch.inference_mode(False):
            self._mixture = self._new_mixture()
            self._built_from = (self.strength, counts.clone(), is_guessed.clone())

    def _new_mixture(self) -> _Mixture | None:
        counts, is_guessed = self.counts.cpu().numpy(), self.is_guessed.cpu().numpy()
        if not counts.any():
            return None
        edges = self.taxonomy.implied.parents.astype(float)
        added_in = self.added_in.cpu().numpy()
        parents = _past_newer_parents(edges, added_in, counts)
        degrees = parents.sum(axis=1)
        unproven = is_guessed * _GUESS_EXAMPLES / (counts + _GUESS_EXAMPLES)
        borrowed = 1 - (counts / np.maximum(counts + self.strength, 1e-9)).clip(_LEAST_OWN_SHARE)
        borrowed = np.where(is_guessed, (1 - _GUESS_SHARE) * unproven, borrowed)
        borrowed *= (
            (degrees > 0) & (borrowed > _NEGLIGIBLE) & ((added_in > 0) | (self.strength > 0))
        )
        if not borrowed.any():
            return None
        step = sp.diags_array(borrowed / degrees.clip(1)) @ parents
        rates = borrowed * np.log(counts + _UNSEEN_COUNT) - step @ np.log(counts + 1.0)
        rates *= ~is_guessed  # Their own bias says how rare they are.
        terms = [sp.diags_array(1 - borrowed), sp.csr_array(rates.clip(max=0)[:, None])]
        # Only until it has examples, because a sibling that never saw them may claim them too.
        hears_siblings = is_guessed & (counts == 0)
        if hears_siblings.any():
            terms.append(
                _trained_siblings(edges, counts * ~is_guessed, _SIBLING_SHARE * hears_siblings)
            )
        total = _through_ancestors(step, sp.hstack(terms, format="csr"))
        size = len(counts)
        matrix = total[:, np.delete(np.arange(total.shape[1]), size)].sorted_indices()
        device, offset = self.counts.device, total[:, [size]].toarray()[:, 0]
        return _Mixture(
            SparseMatrix(matrix).to(device),
            torch.tensor(offset, dtype=torch.float32).to(device),
            torch.tensor(borrowed > 0, device=device),
            bool(hears_siblings.any()),
        )


def _pooled(mixture: _Mixture, logits: Tensor) -> Tensor:
    # Logarithms throughout, or a label that is all but sure would round to 1.
    z = at_least_float32(logits)
    # ONNX's sigmoid rounds to 0 too early to take its logarithm.
    log_p = -F.softplus(-z) if torch.compiler.is_exporting() else F.logsigmoid(z)
    mixed = _mixed(mixture, log_p, lambda: log_p - z).clamp(max=-1e-30)
    pooled = mixed - mixed.expm1().neg().clamp(min=1e-30).log()
    return torch.where(mixture.is_pooled.to(z.device), pooled.to(logits.dtype), logits)


def _mixed(mixture: _Mixture, log_p: Tensor, log_not_p: Callable[[], Tensor]) -> Tensor:
    inputs = torch.cat([log_p, log_not_p()], -1) if mixture.uses_siblings else log_p
    columns = inputs.reshape(-1, inputs.size(-1)).T
    mixed = mixture.matrix(columns).T.reshape(log_p.shape)
    # Later steps are several times slower on two sides that lie differently in memory.
    mixed = mixed.contiguous() if log_p.stride(-1) == 1 else mixed
    return mixed + mixture.offset.to(log_p.device)


def _past_newer_parents(edges: sp.csr_array, added_in: np.ndarray, counts: np.ndarray) -> Any:
    """A parent that was put above a label, and has no examples yet, has nothing to lend it."""
    parents = edges
    while True:
        pairs = parents.tocoo()
        pairs.data = (
            pairs.data * (added_in[pairs.col] > added_in[pairs.row]) * (counts[pairs.col] == 0)
        )
        if not pairs.data.any():
            return parents
        parents = (parents - pairs + pairs @ edges > 0).astype(float).tocsr()


def _trained_siblings(
    parents: sp.csr_array, counts: np.ndarray, weights: np.ndarray
) -> sp.csr_array:
    """Each weighted label's trained siblings: where one of them is sure, it explains the parent.

    They count for less under a parent whose children are seen to overlap.
    """
    exclusive = np.minimum(1, counts / np.maximum(parents.T @ counts, 1))
    own = sp.diags_array(weights / parents.sum(axis=1).clip(1)) @ parents
    return own @ sp.diags_array(exclusive) @ parents.T @ sp.diags_array(1.0 * (counts > 0))


def _through_ancestors(step: sp.csr_array, terms: sp.csr_array) -> sp.csr_array:
    """``(I + step + step² + ...) terms``, doubling the reach each time."""
    while step.nnz:
        terms, step = terms + step @ terms, step @ step
        step = step.multiply(step > _NEGLIGIBLE).tocsr()
        step.eliminate_zeros()
    return terms
