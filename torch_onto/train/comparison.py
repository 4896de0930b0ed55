"""Does the taxonomy help on this data? The head against three controls."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from ..metrics import average_precision
from ..nn import Classifier, OntologyHead
from ..taxonomy import Taxonomy
from .batches import Rows, subset
from .inference import own_logits
from .loop import fit
from .randomness import own_randomness
from .recipe import Recipe
from .results import Results
from .split import split_rows
from .tabular import TabularTrainer
from .tuning import best_pooling, checked_targets, head_options, pooled_probabilities
from .verdict import LINEAR, NO_EDGES, REAL, SHUFFLED, Comparison

_TEST_SHARE = 0.25


def compare(
    features: Any,
    y: Any,
    taxonomy: Taxonomy,
    *,
    test: Sequence[int] | None = None,
    groups: Sequence[Any] | None = None,
    seeds: int | Iterable[int] = 5,
    share: float = 1.0,
    members: int = 1,
    epochs: int | None = None,
    backbone: Callable[[], nn.Module] | None = None,
    recipe: Recipe | None = None,
    progress: bool = True,
) -> Comparison:
    """Train a linear head, and the head with no edges, shuffled edges and the real ones.

    All four have the same body, recipe and biases from label frequencies. The last three keep the
    taxonomy's constraint on their probabilities, and differ in which labels learn from which. A
    fifth of the training rows is held out to tune their pooling.

    Args:
        features: A matrix, as for :class:`OntologyClassifier`. With ``backbone``, its inputs.
        y: A matrix of targets, or each sample's labels.
        test: The rows to score on. By default each seed draws its own quarter, so that the
            intervals cover the luck of the split as well as that of training.
        groups: Samples of one group stay on one side of every split.
        seeds: How many, or which. At least two.
        share: Train on only this share of the other rows.
        members: As for :class:`OntologyClassifier`, but 1 for speed.
        epochs: As for :class:`OntologyClassifier`.
        backbone: Builds a new body of your own, which is trained by ``recipe``.

    Returns:
        ``.table``, ``.verdict`` and ``.plot()``. Printing it shows the first two.
    """
    numbers = list(range(seeds) if isinstance(seeds, int) else seeds)
    if len(set(numbers)) < 2 or not 0 < share <= 1:
        raise ValueError(f"compare needs at least 2 seeds and 0 < share <= 1: {seeds=}, {share=}.")
    if backbone is None:
        [features] = Rows(features).matrices
    count = features.shape[0] if backbone is None else len(features)
    targets, rows = checked_targets(taxonomy, y, count, groups), np.arange(count)
    results, shape = Results(), None
    with own_randomness():
        for seed in tqdm(numbers, "seeds", disable=not progress):
            if test is None:
                train, tested = split_rows(rows, groups, seed=seed, share=_TEST_SHARE)
            else:
                train, tested = np.setdiff1d(rows, rows[test]), rows[test]
            if share < 1:
                train = split_rows(train, groups, seed=seed, share=share)[1]
            if backbone is None and shape is None:  # The body that suits the linear head.
                linear = {"sharing": Taxonomy(taxonomy.labels)}
                trainer = TabularTrainer(features, targets, train, taxonomy, linear, epochs, seed)
                shape, _ = trainer.choose(groups, pooling=0)
            kept, held = split_rows(train, groups, seed=seed)
            trial = _Trial(features, targets, taxonomy, kept, held, tested, seed)
            if backbone is None:
                logits = partial(trial.tabular_logits, shape=shape, members=members, epochs=epochs)
            else:
                logits = partial(
                    trial.backbone_logits, backbone=backbone, recipe=recipe or Recipe()
                )
            for name, scores in trial.probabilities(logits).items():
                results.add(name, trial.figures(scores))
    return Comparison(results, 0 if test is not None else _TEST_SHARE / (1 - _TEST_SHARE))


@dataclass(frozen=True)
class _Trial:
    """One seed's split. ``*_logits`` train a head and give its held-out and test logits."""

    inputs: Any
    targets: sp.csr_array
    taxonomy: Taxonomy
    kept: np.ndarray
    held: np.ndarray
    tested: np.ndarray
    seed: int

    def tabular_logits(self, options: Any, shape: Any, members: int, epochs: Any) -> list[Tensor]:
        model = TabularTrainer(
            self.inputs, self.targets, self.kept, self.taxonomy, options, epochs, self.seed
        ).train(shape, members)
        parts = (Rows(self.inputs, rows=rows) for rows in (self.held, self.tested))
        return [own_logits(model, part) for part in parts]

    def backbone_logits(self, options: Any, backbone: Any, recipe: Recipe) -> list[Tensor]:
        torch.manual_seed(self.seed)
        y = self.targets[self.kept]
        model = Classifier(backbone(), OntologyHead(-1, self.taxonomy, y=y, **options))
        train, *parts = (
            subset(self.inputs, self.targets, rows) for rows in (self.kept, self.held, self.tested)
        )
        fit(model, train, recipe=replace(recipe, seed=self.seed), progress=False)
        return [own_logits(model, part) for part in parts]

    def probabilities(self, logits: Callable[[Any], list[Tensor]]) -> dict[str, Tensor]:
        taxonomy, y = self.taxonomy, self.targets[self.kept]
        flat, shuffled = Taxonomy(taxonomy.labels), _shuffled(taxonomy, self.seed)
        linear, options = logits({"sharing": flat}), head_options(taxonomy, y)
        variants = {LINEAR: linear[1].sigmoid()}
        for name, sharing in {NO_EDGES: flat, SHUFFLED: shuffled, REAL: None}.items():
            own = options | {"sharing": sharing}
            # A multi-label head trains exactly as a linear one does. The edges act afterwards.
            held, tested = linear if options["multi_label"] else logits(own)
            pooling, _ = best_pooling(held, self.targets[self.held], taxonomy, y=y, **own)
            [variants[name]] = pooled_probabilities(tested, taxonomy, [pooling], y=y, **own)
        return variants

    def figures(self, probabilities: Tensor) -> dict[str, float]:
        score = average_precision(probabilities, self.targets[self.tested])
        counts, scored = (self.targets[self.kept] == 1).sum(axis=0), ~np.isnan(score.per_label)
        rare = scored & (counts <= np.median(counts[scored]))
        return {"micro": score.micro, "macro": score.macro, "rare": score.per_label[rare].mean()}


def _shuffled(taxonomy: Taxonomy, seed: int) -> Taxonomy:
    """The same shape, with the labels of each level in each other's places."""
    rng, labels = np.random.default_rng(seed), np.array(taxonomy.labels)
    places, kinds = labels.copy(), 2 * taxonomy.depths + (taxonomy.heights == 0)
    for kind in np.unique(kinds):
        places[kinds == kind] = rng.permutation(labels[kinds == kind])
    edges = places[taxonomy.edge_index].T.tolist()
    return Taxonomy(taxonomy.labels, edges, multi_parent=taxonomy.multi_parent)
