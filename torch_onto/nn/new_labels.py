"""Taking a trained head to a new version of its taxonomy."""

import copy
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..taxonomy import Difference, Taxonomy
from .alignment import Features, aligned_features
from .likelihood import MultiLabel, SingleLabel
from .loss import known_mass, masked_bce, moved
from .ontology_head import OntologyHead
from .scorers import JoinedHeads, LabelLinear

_LEAST_AGREEMENT = 0.1
"""The cosine between weights and label features above which the two share a space."""
# Chosen on WordNet's food and devices. A few examples say little about how common a label is, so
# refining leaves the bias almost where it starts: below that of a usual label.
_DOUBT, _BIAS_VARIANCE, _WEIGHT_FREEDOM = 3.0, 0.01, 100.0
_REFINE_STEPS, _SUREST_START = 50, 30.0


class Update(NamedTuple):
    """What :func:`update_head` returns: the new head, and how the taxonomy changed."""

    head: OntologyHead
    difference: Difference


@torch.no_grad()
def update_head(head: OntologyHead, taxonomy: Taxonomy, x: Features | None = None) -> Update:
    """Copy a head for a new version of its taxonomy, whose labels are matched by id.

    Labels that stay keep their weights, and adding labels leaves their logits exactly as they
    were. A new label is scored from its parents at once, and from its name if there is ``x``.

    Args:
        head: A trained head without learned transfers. It is not changed.
        taxonomy: The new version.
        x: Features of all the new version's labels, as from ``label_features(taxonomy, source)``.
            They work best from the encoder that gives the head its input.

    Returns:
        The new head, on the same device, and the difference between the two versions.

    Example:
        >>> tax = Taxonomy.from_dict({"animal": ["dog"]})
        >>> head, difference = update_head(OntologyHead(4, tax), tax.add("cat", "animal"))
        >>> print(difference, head.out_channels)
        added "cat" 3
    """
    transfer = head.transfer
    if (transfer and transfer.down and (transfer.learn or transfer.share)) or head.in_channels < 0:
        raise ValueError(
            "Only a trained head without learned transfers, as the default is, can take a new "
            "taxonomy. Train this one again on the new version."
        )
    difference = head.taxonomy.diff(taxonomy)
    stays, sources = kept_labels(head.taxonomy, taxonomy)
    parts, old_columns = _parts(head)
    columns = np.zeros(len(taxonomy), dtype=int)
    columns[stays] = old_columns[sources]
    like = next(value for value in head.state_dict().values() if value.is_floating_point())
    if difference.added:
        weight, bias = _weights(parts, head.in_channels, like)
        columns[~stays] = len(bias) + np.arange(len(difference.added))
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
        head=JoinedHeads(parts, columns.tolist()),
        transfer=transfer is not None and "fixed",
        pooling=head.pooling.strength,
        likelihood=likelihood_for(head, taxonomy),
    ).to(like)
    for name, values in updated.pooling.named_buffers():
        values[stays] = head.pooling.get_buffer(name)[sources]
    updated.pooling.is_guessed[~stays] = x is not None
    updated.pooling.added_in[~stays] = head.pooling.added_in.max() + 1
    return Update(updated.train(head.training), difference)


def refine_new_labels(head: OntologyHead, h: Tensor, y: Any) -> None:
    """Fit the labels that were added last to a few examples, in place. No other weight moves.

    Args:
        head: A head from :func:`update_head`.
        h: The examples, as the head's input ``[samples, in_channels]``, on any device.
        y: Their labels or targets. An example of one new label is a negative for the others.
    """
    joined, pooling = head.scorer, head.pooling
    if type(joined) is not JoinedHeads or not pooling.added_in.any():
        raise ValueError("The head has no new labels to refine. Call update_head first.")
    added: Any = joined.parts[-1]
    h = moved(h.detach(), added.bias)
    targets = moved(head.taxonomy.encode(y), h.float())
    if h.dim() != 2 or len(h) != len(targets):
        raise ValueError(f"h must have a row for each of {len(targets)} samples: {list(h.shape)}.")
    weight, _ = _weights(list(joined.parts[:-1]), h.size(1), h)
    is_new = joined.columns >= len(weight)
    pooling.is_guessed |= is_new & (targets == 1).any(0)
    pooling.set_counts(pooling.counts + (targets == 1).sum(0) * is_new)
    if head.multi_label:
        targets = targets.masked_fill(~is_new | (targets < 0), torch.nan)
    loss_of, mass_of = (masked_bce, known_mass) if head.multi_label else (head.loss, head.loss_mass)
    # A weight may move far enough to change a logit by more than trained labels' logits vary.
    spread = (h.cpu().float() @ weight.T).square().mean()
    variance = _WEIGHT_FREEDOM * float(spread) / max(float(h.square().sum(1).mean()), 1e-12)
    trained = [added.own.weight, added.bias]
    starts = [parameter.detach().clone() for parameter in trained]
    with torch.no_grad():  # The shrinkage passes no gradient to a guess that is all but sure.
        added.own.weight /= (added.own(h).abs().amax(0)[:, None] / _SUREST_START).clamp(min=1)
    optimizer = torch.optim.LBFGS(trained, max_iter=_REFINE_STEPS, line_search_fn="strong_wolfe")

    def minus_log_posterior() -> Tensor:
        loss = loss_of(head.pooled(joined(h)), targets) * mass_of(targets)
        shifts = [(p - start).square().sum() for p, start in zip(trained, starts, strict=True)]
        loss = loss + (shifts[0] / max(variance, 1e-12) + shifts[1] / _BIAS_VARIANCE) / 2
        for parameter, grad in zip(trained, torch.autograd.grad(loss, trained), strict=True):
            parameter.grad = grad
        return loss.detach()

    optimizer.step(minus_log_posterior)
    optimizer.zero_grad()


def kept_labels(old: Taxonomy, new: Taxonomy) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the labels of ``new`` that ``old`` has too, and their columns in ``old``."""
    stays = np.array([label in old for label in new])
    if not stays.any():
        raise ValueError("The new taxonomy has none of the head's labels. Keep the same ids.")
    return stays, old.indices([label for label in new if label in old])


def _parts(head: OntologyHead) -> tuple[list[nn.Module], np.ndarray]:
    """Copies of the modules, and each label's column among their joined outputs."""
    scorer = copy.deepcopy(head.scorer)
    if isinstance(scorer, JoinedHeads):
        return list(scorer.parts), scorer.columns.cpu().numpy()
    return [scorer], np.arange(head.out_channels)


@torch.no_grad()
def _weights(parts: list[nn.Module], in_channels: int, like: Tensor) -> list[Tensor]:
    """The weights and biases that these modules amount to, in float32 on the CPU."""

    def of(part: nn.Module) -> tuple[Tensor, Tensor]:
        if isinstance(part, LabelLinear) and part.shared is None:
            return part.own.weight.detach(), part.bias.detach()
        outputs = part(torch.eye(in_channels + 1, in_channels).to(like)).float()
        return (outputs[:-1] - outputs[-1]).T, outputs[-1]

    sides = zip(*map(of, parts), strict=True)
    return [torch.cat(side).cpu().float() for side in sides]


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


def likelihood_for(head: OntologyHead, taxonomy: Taxonomy) -> MultiLabel | SingleLabel:
    """The head's likelihood, for a new version of its taxonomy."""
    old, likelihood = head.taxonomy, head.likelihood
    if isinstance(likelihood, MultiLabel):
        weights, count = likelihood.level_weights, len(taxonomy.levels)
        return MultiLabel(taxonomy, weights and (weights + weights[-1:] * count)[:count])
    # A trained leaf that gains children is still an answer, since they may not cover it.
    answers = [*likelihood.ends, *np.array(old.labels)[old.leaves].tolist()]
    ends = [label for label in answers if label in taxonomy and taxonomy.children(label)]
    return SingleLabel(taxonomy, ends)
