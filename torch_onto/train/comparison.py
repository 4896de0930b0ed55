"""Does the taxonomy help on this data? The head against three controls."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from .._devices import Device
from .._messages import option
from ..metrics import average_precision
from ..taxonomy import Taxonomy
from .batches import as_matrix, subset
from .estimator.inputs import InputForm
from .estimator.reading import read_targets
from .few_labels.comparison import draw_examples, logistic_regression_f1, name_model_f1
from .inference import own_logits
from .leaks import as_numbers, unusable_columns
from .linear import linear_trainer
from .randomness import own_randomness
from .recipe import Recipe
from .related import find_copies, group_rows
from .results import Results
from .split import split_rows
from .tabular import TabularTrainer
from .tuning import best_pooling, checked_targets, fit_backbone, head_options, pooled_probabilities
from .verdict import LINEAR, NO_EDGES, REAL, SHUFFLED, Comparison

_TEST_SHARE = 0.25


def compare(
    features: Any,
    y: Any,
    taxonomy: Taxonomy,
    *,
    test: Sequence[int] | None = None,
    groups: Any = None,
    seeds: int | Iterable[int] = 5,
    share: float = 1.0,
    examples: int | None = None,
    encoder: Any = None,
    members: int = 1,
    epochs: int | None = None,
    backbone: Callable[[], nn.Module] | None = None,
    recipe: Recipe | None = None,
    ignore_leaks: bool = True,
    device: Device = None,
    progress: bool = True,
) -> Comparison:
    """Train a linear head, and the head with no edges, shuffled edges and the real ones.

    All four have the same body, recipe and biases from label frequencies. The last three keep the
    taxonomy's constraint on their probabilities, and differ in which labels learn from which. A
    fifth of the training rows is held out to tune their shrinkage. The test rows choose nothing.

    For texts, for wide sparse matrices and with an ``encoder``, it is the estimator's linear model
    that has each kind of edges. The linear head is then logistic regression, and the metric is
    example F1.

    Args:
        features: As for :class:`OntologyClassifier`. With ``backbone``, its inputs.
        y: The labels, in any form that :class:`OntologyClassifier` takes.
        taxonomy: The labels.
        test: The rows to score on. Their copies are not trained on. By default each seed draws its
            own quarter, so that the intervals cover the luck of the split and of training.
        groups: Samples of one group stay on one side of every split, as copies of a row do.
        seeds: How many, or which. At least two.
        share: Train on only this share of the other rows.
        examples: Keep the labels of only this many training rows for each label.
        encoder: As for :class:`OntologyClassifier`.
        members: As for :class:`OntologyClassifier`, but 1 for speed.
        epochs: As for :class:`OntologyClassifier`.
        backbone: Builds a new body of your own, which is trained by ``recipe``.
        recipe: How to train ``backbone``.
        ignore_leaks: As for :class:`OntologyClassifier`.
        device: Where to train. By default on a GPU, if there is one.
        progress: Whether to show progress.

    Returns:
        ``.table``, ``.verdict`` and ``.plot()``. Printing it shows the first two.

    Example:
        >>> tax = Taxonomy.from_dict({"animal": ["dog", "cat"], "vehicle": ["car"]})
        >>> x, y = torch.randn(60, 4), ["dog", "cat", "car"] * 20
        >>> found = compare(x, y, tax, seeds=2, epochs=1, progress=False)
        >>> found.table["variant"].unique().tolist()
        ['linear', 'no edges', 'shuffled edges', 'real graph']
    """
    numbers = list(range(seeds) if isinstance(seeds, int) else seeds)
    if len(set(numbers)) < 2 or not 0 < share <= 1:
        raise ValueError(f"compare needs at least 2 seeds and 0 < share <= 1: {seeds=}, {share=}.")
    if examples is not None and examples < 1:
        raise ValueError(f"{option('examples')} must be at least 1, but is {examples}.")
    taxonomy, marks, _, is_labelled = read_targets(y, taxonomy)
    if backbone is None:
        given = InputForm.of(features, encoder)
        is_screened = given.roles and ignore_leaks
        leaks = (
            unusable_columns(as_numbers(features), taxonomy.complete(marks), features.columns)
            if is_screened
            else []
        )
        encoder, features = given.encode(features, taxonomy, leaks, device)
    headings = getattr(features, "columns", None)
    features = as_matrix(features) if backbone is None else features
    count = features.shape[0] if hasattr(features, "shape") else len(features)
    targets, rows = checked_targets(taxonomy, marks, count, groups), np.flatnonzero(is_labelled)
    groups, results, shape = group_rows(features, targets, groups), Results(), ""
    has_columns = ignore_leaks and not (backbone or encoder)
    ignored = unusable_columns(features, targets, headings) if has_columns else []
    linear = {"sharing": Taxonomy(taxonomy.labels)}
    trainer = TabularTrainer(
        features, targets, rows, taxonomy, linear, epochs, device=device, ignored=ignored
    )
    options = head_options(taxonomy, targets[rows])
    data = features, targets, taxonomy, encoder, options
    named = (
        None if backbone else linear_trainer(*data, device=device, ignored=ignored, groups=groups)
    )
    if test is not None:
        copies, tested = find_copies(features, targets), np.arange(count)[test]
        rows = rows[~np.isin(copies[rows], copies[tested])]
    with own_randomness():
        for seed in tqdm(numbers, "seeds", disable=not progress):
            train = rows
            if test is None:
                train, tested = split_rows(targets, rows, groups, seed=seed, share=_TEST_SHARE)
            if share < 1:
                train = split_rows(targets, train, groups, seed=seed, share=share)[1]
            pool = np.union1d(train, np.flatnonzero(~is_labelled))
            if examples is not None:
                train = draw_examples(taxonomy, targets, train, examples, seed)
            if named is not None:
                for name, f1 in _with_names(named, train, np.setdiff1d(pool, train), tested, seed):
                    results.add(name, {"f1": f1})
                continue
            # The body that suits the linear head. Another seed's choice has seen these test rows.
            if backbone is None and not (shape and test is not None):
                shape, _ = replace(trainer, rows=train, seed=seed).choose(groups, pooling=0)
            kept, held = split_rows(targets, train, groups, seed=seed)
            own = replace(trainer, rows=kept, seed=seed)
            trial = _Trial(own, held, tested, shape, members, backbone, recipe or Recipe())
            for name, scores in trial.probabilities().items():
                results.add(name, _figures(scores, targets[tested], targets[kept]))
    return Comparison(results, 0 if test is not None else _TEST_SHARE / (1 - _TEST_SHARE))


def _with_names(
    trainer: Any, labelled: Any, unlabelled: Any, tested: Any, seed: int
) -> Iterator[tuple[str, float]]:
    yield LINEAR, logistic_regression_f1(trainer, labelled, tested)
    for name, sharing in _edges(trainer.taxonomy, seed).items():
        yield name, name_model_f1(trainer, sharing, labelled, unlabelled, tested)


@dataclass(frozen=True)
class _Trial:
    """One seed's split. ``data`` has the inputs, the targets and the rows to train on."""

    data: TabularTrainer
    held: np.ndarray
    tested: np.ndarray
    shape: str
    members: int
    backbone: Callable[[], nn.Module] | None
    recipe: Recipe

    def probabilities(self) -> dict[str, Tensor]:
        """Each variant's probabilities for the test rows."""
        taxonomy, targets = self.data.taxonomy, self.data.targets
        edges = _edges(taxonomy, self.data.seed) | {REAL: None}
        y, linear = targets[self.data.rows], self._logits({"sharing": edges[NO_EDGES]})
        variants, options = {LINEAR: linear[1].sigmoid()}, head_options(taxonomy, y)
        for name, sharing in edges.items():
            own = options | {"sharing": sharing}
            # A multi-label head trains exactly as a linear one does. The edges act afterwards.
            held, tested = linear if options["multi_label"] else self._logits(own)
            pooling, _ = best_pooling(held, targets[self.held], taxonomy, y=y, **own)
            [variants[name]] = pooled_probabilities(tested, taxonomy, [pooling], y=y, **own)
        return variants

    def _logits(self, options: dict[str, Any]) -> list[Tensor]:
        """Train a head with these options, and give its held-out and test logits."""
        data = replace(self.data, options=options)
        if self.backbone is None:
            model = data.train(self.shape, self.members)
        else:
            torch.manual_seed(data.seed)
            recipe = replace(self.recipe, seed=data.seed, validate_after=1)  # The last epoch's.
            split = data.features, data.targets, (data.rows, self.held), data.taxonomy
            model = fit_backbone(
                self.backbone(), *split, options, recipe, progress=False, device=data.device
            )
        parts = (subset(data.features, None, rows) for rows in (self.held, self.tested))
        return [own_logits(model, part, device=data.device) for part in parts]


def _figures(probabilities: Tensor, y: Any, trained_on: Any) -> dict[str, float]:
    score = average_precision(probabilities, y)
    counts, scored = (trained_on == 1).sum(axis=0), ~np.isnan(score.per_label)
    rare = scored & (counts <= np.median(counts[scored]))
    return {"micro": score.micro, "macro": score.macro, "rare": score.per_label[rare].mean()}


def _edges(taxonomy: Taxonomy, seed: int) -> dict[str, Any]:
    """The labels with each kind of edges. Shuffled, those of a level take each other's places."""
    rng, labels = np.random.default_rng(seed), np.array(taxonomy.labels)
    places, kinds = labels.copy(), 2 * taxonomy.depths + (taxonomy.heights == 0)
    for kind in np.unique(kinds):
        places[kinds == kind] = rng.permutation(labels[kinds == kind])
    shuffled, parts = places[taxonomy.edge_index].T.tolist(), taxonomy.parts()
    controls = {NO_EDGES: parts._replace(edges=[]), SHUFFLED: parts._replace(edges=shuffled)}
    return {name: Taxonomy(*own) for name, own in controls.items()} | {REAL: taxonomy}
