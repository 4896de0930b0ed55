"""From a taxonomy, an encoder and samples to a fitted head."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

from ..._arrays import to_numpy
from ..._devices import Device, choose_device
from ...nn import EncoderWithTerms, NameScorer, OntologyHead
from ...taxonomy import Taxonomy
from ..batches import Rows
from ..related import group_rows
from ..sharing import head_over
from ..split import holdout
from ..words.trainer import WordTrainer
from .examples import fit_corrections, fit_shares
from .names import MATCH_SHARES, label_graph, name_features, term_matches
from .unlabelled import add_feedback, log_prior

_NAMES_IN_CENTER = 10
_MULTI_LABEL_BIAS = math.log(4)
"""Before there are examples, a label is present if a softmax would give it a quarter."""
_MOST_CELLS = 2**26
_USUAL_SHARE, _EXAMPLES_FOR_HALF_PROOF = 0.7, 3
_SHARES, _SCALES = (0.0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9), (0.8, 1.0, 1.2, 1.45)
_LEAST_TO_HOLD_OUT, _MOST_HELD_OUT = 400, 1500


@dataclass(frozen=True)
class NameTrainer:
    """Fits a head on the ``features`` that ``encoder`` gave. ``options`` are those of the head.

    ``sharing`` has the same labels with other edges, along which they share instead. The last
    columns of ``features`` may be ``blocks`` of counts, as for :class:`WordTrainer`. ``groups``
    reaches at least to the last labelled row. A group is held out as a whole, as copies are.
    """

    features: Any
    targets: sp.csr_array
    taxonomy: Taxonomy
    encoder: Any
    options: dict[str, Any]
    weights: np.ndarray | None = None
    sharing: Taxonomy | None = None
    device: Device = None
    blocks: Sequence[tuple[str, int]] = ()
    groups: Any = None

    def train(self, labelled: np.ndarray, unlabelled: np.ndarray) -> OntologyHead:
        """Learn from these two sets of rows, either of which may be empty."""
        taxonomy, sharing = self.taxonomy, self.sharing or self.taxonomy
        lowest = taxonomy.implied.lowest(self.targets[labelled] == 1)
        scorer, names = self._named(sharing, lowest, np.concatenate([labelled, unlabelled]))
        head = head_over(scorer, taxonomy, self.options).to(choose_device(self.device))
        answers = np.union1d(taxonomy.leaves, taxonomy.indices(self.options.get("ends", [])))
        data = Rows(self._leading, self.targets, labelled, sample_weight=self.weights)
        pool = self._some_of(unlabelled).to(scorer.center)
        if head.multi_label:  # The examples come last, since they set the sigmoids' biases.
            scorer.competition.detach().fill_(1)
            scorer.gcn.bias.detach().fill_(_MULTI_LABEL_BIAS)
            add_feedback(scorer, pool, answers, len(labelled))
        if len(labelled):
            fit_shares(head, data, names)
            fit_corrections(head, data, sharing)
        if not head.multi_label:
            add_feedback(scorer, pool, answers, len(labelled))
            stops = lowest.sum(axis=0) if self.weights is None else self.weights[labelled] @ lowest
            with torch.no_grad():
                scorer.gcn.bias[answers] = log_prior(scorer(pool), stops, answers, sharing)
        head = head.cpu().eval()
        if self.blocks:
            scorer.words = self._words.scorer(labelled)
            share = self._best_share(labelled, unlabelled, len(scorer.center))
            scorer.word_shares.copy_(share * self._proof(labelled))
        return head

    @cached_property
    def _leading(self) -> Any:
        """The vectors, and the counts of the names' terms."""
        width = self.features.shape[1] - sum(width for _, width in self.blocks)
        return self.features[:, :width] if self.blocks else self.features

    @cached_property
    def _words(self) -> WordTrainer:
        counts = self.features[:, self._leading.shape[1] :]
        data = counts, self.targets, self.taxonomy, self.options, self.blocks, self.weights
        return WordTrainer(*data, sharing=self.sharing)

    def _proof(self, rows: np.ndarray) -> Tensor:
        """``[labels]``: from 0 without examples towards 1 with many."""
        examples = (self.targets[rows] == 1).sum(axis=0)
        if not self.options["multi_label"]:  # Logits that compete need one scale.
            examples = np.full(len(examples), len(rows) / len(self.taxonomy.leaves))
        return torch.from_numpy(examples / (examples + _EXAMPLES_FOR_HALF_PROOF)).float()

    def _best_share(self, labelled: np.ndarray, unlabelled: np.ndarray, channels: int) -> float:
        """How much the words are worth beside the names, by the loss on held-out examples."""
        labels = len(np.intersect1d((self.targets[labelled] == 1).indices, self.taxonomy.leaves))
        if len(labelled) < max(_LEAST_TO_HOLD_OUT, 2 * labels):
            return _USUAL_SHARE
        share = min(0.2, _MOST_HELD_OUT / len(labelled))
        y = self.targets[labelled]
        given = None if self.groups is None else np.asarray(self.groups)[labelled]
        groups = group_rows(to_numpy(self._leading[labelled, :channels]), y, given)
        kept, held = (labelled[own] for own in holdout(y, groups, share=share))
        head = replace(self, features=self._leading, blocks=()).train(kept, unlabelled)
        h, y, weights = Rows(self._leading, self.targets, sample_weight=self.weights).take(
            held, torch.float32
        )
        with torch.no_grad():
            names, words = head(h), self._words.scorer(kept)(self._words.features[held])
        step = self._proof(kept) * (words - names)
        # A mixture is less sure than either part, which must not count against it.
        losses = {
            (share, scale): head.loss(scale * (names + share * step), y, sample_weight=weights)
            for share, scale in product(_SHARES, _SCALES)
        }
        return min(losses, key=losses.__getitem__)[0]

    def _named(self, sharing: Taxonomy, lowest: Any, rows: np.ndarray) -> tuple[NameScorer, Tensor]:
        """The scorer that the names give, and the parts of its label features."""
        graph, h, matches = label_graph(sharing, lowest), self._some_of(rows), None
        names, mean_name = name_features(sharing, self.encoder, graph)
        channels = len(mean_name)
        if isinstance(self.encoder, EncoderWithTerms):
            having = (h[:, channels:] > 0).sum(0).numpy()
            matches = term_matches(sharing, self.encoder, (having + 1) / (len(h) + 2))
        scorer = NameScorer(graph, names.sum(0), matches)
        if scorer.in_channels != h.size(1):
            raise ValueError(
                f"The encoder's vectors have {channels} channels, but the samples have "
                f"{h.size(1)}. Give the samples themselves, or this encoder's vectors of them."
            )
        total = F.normalize(h[:, :channels]).sum(0) + _NAMES_IN_CENTER * mean_name
        scorer.center.copy_(total / (len(h) + _NAMES_IN_CENTER))
        if matches is not None:
            scorer.match_shares.detach().copy_(torch.tensor(MATCH_SHARES))
        return scorer, names

    def _some_of(self, rows: np.ndarray) -> Tensor:
        """The features of these rows, or of as many as fit in memory with their logits."""
        most = _MOST_CELLS // (self._leading.shape[1] + len(self.taxonomy))
        if len(rows) > most:
            rows = np.random.default_rng(0).choice(rows, most, replace=False)
        return torch.from_numpy(to_numpy(self._leading[rows])).float()
