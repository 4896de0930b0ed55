"""Taking a trained head to a new version of its taxonomy."""

import copy
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .._arrays import split_targets
from ..taxonomy import Difference, Taxonomy
from .alignment import Features, aligned_features
from .label_linear import JoinedHeads, LabelLinear
from .ontology_head import OntologyHead
from .pooling import count_positives

_LEAST_AGREEMENT = 0.1
"""The cosine between weights and label features above which the two share a space."""
# Chosen on WordNet's food and devices. A few examples say little about how common a label is, so
# refining leaves the bias almost where it starts: below that of a usual label.
_DOUBT, _BIAS_VARIANCE, _WEIGHT_FREEDOM = 3.0, 0.01, 100.0
_REFINE_STEPS = 50


class Update(NamedTuple):
    head: OntologyHead
    difference: Difference


@torch.no_grad()
def update_head(head: OntologyHead, taxonomy: Taxonomy, x: Features | None = None) -> Update:
    """A copy of ``head`` for a new version of its taxonomy, whose labels are matched by id.

    Labels that stay keep their weights, and adding labels leaves their logits exactly as they
    were. A new label is scored from its parents at once, and from its name if there is ``x``.

    Args:
        x: Features of all the new version's labels, as from ``label_features(taxonomy, source)``.
            They work best from the encoder that gives the head its input.

    Example:
        >>> tax = Taxonomy.from_dict({"animal": ["dog"]})
        >>> head, difference = update_head(OntologyHead(4, tax), tax.add("cat", "animal"))
        >>> print(difference, head.out_channels)
        added "cat" 3
    """
    if (head.transfer is True and head.down) or head.pooling is None or head.in_channels == -1:
        raise ValueError(
            "Only a trained head with pooling and without learned transfers, as the default is, "
            "can take a new taxonomy. Train this one again on the new version."
        )
    old, difference = head.taxonomy, head.taxonomy.diff(taxonomy)
    stays = np.array([label in old for label in taxonomy])
    if not stays.any():
        raise ValueError("The new taxonomy has none of the head's labels. Keep the same ids.")
    sources = old.indices([label for label in taxonomy if label in old])
    parts, old_columns = _parts(head)
    columns = np.zeros(len(taxonomy), dtype=int)
    columns[stays] = old_columns[sources]
    like = next(head.parameters())
    if difference.added:
        columns[~stays] = sum(map(_width, parts)) + np.arange(len(difference.added))
        weight, bias = _weights(parts, head.in_channels, like)
        kept = torch.from_numpy(np.bincount(columns[stays], minlength=len(bias)) > 0)
        added = LabelLinear(head.in_channels, len(difference.added))
        added.own.weight.copy_(kept.float() @ weight / kept.sum())
        added.bias.fill_(bias[kept].median() - _DOUBT)
        if x is not None:
            features = aligned_features(x, len(taxonomy), taxonomy.labels, taxonomy.names).double()
            weight = weight[columns[stays]].double()
            added.own.weight += _guessed(weight, features[stays], features[~stays]).float()
        parts.append(added)

    updated = OntologyHead(
        head.in_channels,
        taxonomy,
        head=[JoinedHeads(parts, columns.tolist())],
        transfer=head.transfer,
        pooling=head.pooling.strength,
        multi_label=head.multi_label,
        ends=_ends(head, taxonomy),
        level_weights=_level_weights(head, taxonomy),
    ).to(like)
    assert updated.pooling is not None
    for name, values in updated.pooling.named_buffers():
        values[stays] = head.pooling.get_buffer(name)[sources]
    updated.pooling.is_guessed[~stays] = x is not None
    updated.pooling.added_in[~stays] = head.pooling.added_in.max() + 1
    return Update(updated.train(head.training), difference)


def refine_new_labels(head: OntologyHead, h: Tensor, y: Any) -> None:
    """Fit the labels that were added last to a few examples, in place. No other weight moves.

    Args:
        h: The examples, as the head's input ``[samples, in_channels]``.
        y: Their labels or targets. An example of one new label is a negative for the others.
    """
    joined, pooling = head.heads[0], head.pooling
    if not isinstance(joined, JoinedHeads) or len(joined.parts) < 2 or pooling is None:
        raise ValueError("The head has no new labels to refine. Call update_head first.")
    added: Any = joined.parts[-1]
    first = sum(map(_width, joined.parts[:-1]))
    is_new = joined.columns >= first
    targets = torch.from_numpy(head.taxonomy.complete(y).toarray()).to(is_new.device)
    if h.dim() != 2 or len(h) != len(targets):
        raise ValueError(f"h must have a row for each of {len(targets)} samples: {list(h.shape)}.")
    h = h.detach()
    pooling.count(count_positives(targets) * is_new)
    pooling.is_guessed |= is_new & (pooling.counts > 0)
    # A weight may move far enough to change a logit by more than trained labels' logits vary.
    weight, _ = _weights(list(joined.parts[:-1]), h.size(1), h)
    spread = (h.cpu().float() @ weight.T).square().mean()
    variance = _WEIGHT_FREEDOM * float(spread) / max(float(h.square().sum(1).mean()), 1e-12)
    trained = [added.own.weight, added.bias]
    starts = [parameter.detach().clone() for parameter in trained]
    optimizer = torch.optim.LBFGS(trained, max_iter=_REFINE_STEPS, line_search_fn="strong_wolfe")

    def minus_log_posterior() -> Tensor:
        logits = head.likelihood.pooled(joined(h), pooling)
        if head.multi_label:
            present, known = split_targets(targets)
            weights = (known & is_new).to(logits)
            loss = F.binary_cross_entropy_with_logits(
                logits, present.to(logits), weights, reduction="sum"
            )
        else:
            loss = head.likelihood.loss(logits, targets) * head.loss_mass(targets)
        moved = [(p - start).square().sum() for p, start in zip(trained, starts, strict=True)]
        loss = loss + (moved[0] / max(variance, 1e-12) + moved[1] / _BIAS_VARIANCE) / 2
        for parameter, grad in zip(trained, torch.autograd.grad(loss, trained), strict=True):
            parameter.grad = grad
        return loss.detach()

    optimizer.step(minus_log_posterior)
    optimizer.zero_grad()


def _parts(head: OntologyHead) -> tuple[list[nn.Module], np.ndarray]:
    """Copies of the modules, and each label's column among their joined outputs."""
    parts = copy.deepcopy(list(head.heads))
    if isinstance(parts[0], JoinedHeads):
        return list(parts[0].parts), parts[0].columns.cpu().numpy()
    columns = head.by_label if len(parts) > 1 else torch.arange(head.out_channels)
    return parts, columns.cpu().numpy()


def _width(part: Any) -> int:
    return int(part.out_features if isinstance(part, nn.Linear) else part.out_channels)


@torch.no_grad()
def _weights(parts: list[nn.Module], in_channels: int, like: Tensor) -> list[Tensor]:
    """The weights and biases that these modules amount to, in float32 on the CPU."""

    def of(part: nn.Module) -> tuple[Tensor, Tensor]:
        if isinstance(part, LabelLinear) and part.shared is None:
            return part.own.weight.detach(), part.bias.detach()
        outputs = part(torch.eye(in_channels + 1, in_channels).to(like)).float()
        return (outputs[:-1] - outputs[-1]).T, outputs[-1]

    sides = zip(*map(of, parts), strict=True)
    return [(torch.cat(side) if len(parts) > 1 else side[0]).cpu().float() for side in sides]


def _guessed(weight: Tensor, known: Tensor, new: Tensor) -> Tensor:
    """How new labels' weights differ from the mean, by ridge regression on label features."""
    weight, (known, new) = weight - weight.mean(0), (x - known.mean(0) for x in (known, new))
    if not (known.any() and weight.any()):
        return weight.new_zeros(len(new), weight.size(1))
    guess = weight.new_zeros(())
    if known.shape == weight.shape:
        agreement = F.cosine_similarity(known.flatten(), weight.flatten(), dim=0)
        if agreement > max(_LEAST_AGREEMENT, 3 / known.numel() ** 0.5):
            scale = weight.norm() / known.norm()
            guess, weight = scale * new, weight - agreement * scale * known
    ridge = known.square().sum() / len(known) * torch.eye(known.size(1))
    return guess + new @ torch.linalg.solve(known.T @ known + ridge, known.T @ weight)


def _ends(head: OntologyHead, taxonomy: Taxonomy) -> list[str]:
    """A trained leaf that gains children is still an answer, since they may not cover it."""
    if head.multi_label:
        return []
    old = head.taxonomy
    answers = [*head.ends, *np.array(old.labels)[old.leaves].tolist()]
    return [label for label in answers if label in taxonomy and taxonomy.children(label)]


def _level_weights(head: OntologyHead, taxonomy: Taxonomy) -> list[float] | None:
    weights, count = head.level_weights, len(taxonomy.levels)
    return weights and (weights + weights[-1:] * count)[:count]
