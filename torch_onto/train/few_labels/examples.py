"""What labelled examples add to the names: the most probable weights under a Gaussian prior."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call

from ...nn import OntologyHead
from ...taxonomy import Taxonomy
from ..batches import Rows

UNSEEN_COUNT = 0.3
"""What a label without examples counts as having."""
# The prior's standard deviations. In a softmax, an inner label's correction acts only on the labels
# below it, each of which takes a small part.
_OWN_SPREAD, _INHERITED_SPREAD, _SHARE_SPREAD, _BIAS_SPREAD = 5.5, 18.0, 1.0, 1.0
_SHARE_STEPS, _CORRECTION_STEPS, _MOST_ROWS_FOR_SHARES = 12, 25, 2000
_CELLS_AT_ONCE, _MOST_CELLS_HELD = 2**22, 2**27


def fit_shares(head: OntologyHead, data: Rows, names: Tensor) -> None:
    """Learn how much each part of ``names``, and each kind of word match, counts on this data.

    It comes before the corrections, which could otherwise explain any few examples by themselves.
    """
    scorer, names = head.scorer, names.to(head.scorer.center)
    x, matches = scorer.gcn.x.detach(), scorer.match_shares.detach()
    bias, competition = scorer.gcn.bias.detach(), scorer.competition.detach()

    def weights(of_names: Tensor, of_matches: Tensor, common: Tensor) -> dict[str, Tensor]:
        of_sigmoids = {
            "gcn.bias": bias + _BIAS_SPREAD * common[0],
            "competition": competition + _SHARE_SPREAD * common[1],
        }
        return (of_sigmoids if head.multi_label else {}) | {
            "gcn.x": x + torch.einsum("j,jlc->lc", _SHARE_SPREAD * of_names, names),
            "match_shares": matches * (1 + _SHARE_SPREAD * of_matches),
        }

    rows = data.rows[:: -(-len(data) // _MOST_ROWS_FOR_SHARES)]
    some = Rows(data.features, data.y, rows, sample_weight=data.sample_weight)
    examples = [x.new_full((size,), len(some)) for size in (len(names), len(matches), 2)]
    _maximize_posterior(head, some, weights, examples, _stops(head, some), _SHARE_STEPS)


def fit_corrections(
    head: OntologyHead, data: Rows, sharing: Taxonomy, only: np.ndarray | None = None
) -> None:
    """Learn a correction to the features of every label, or of those that ``only`` marks."""
    scorer = head.scorer
    x, bias = scorer.gcn.x.detach(), scorer.gcn.bias.detach()
    may_move = x.new_tensor(np.ones(len(x)) if only is None else only)
    is_inherited = (sharing.heights > 0) & (not head.multi_label)
    spread = may_move * x.new_tensor(np.where(is_inherited, _INHERITED_SPREAD, _OWN_SPREAD))
    spread = spread[:, None] / scorer.own_shares()

    def weights(of_x: Tensor, of_bias: Tensor) -> dict[str, Tensor]:
        of_sigmoids = {"gcn.bias": bias + _BIAS_SPREAD * may_move * of_bias}
        return (of_sigmoids if head.multi_label else {}) | {"gcn.x": x + spread * of_x}

    counts = (data.y[data.rows] == 1).sum(axis=0)
    examples = [x.new_tensor(counts)[:, None].expand_as(x), x.new_tensor(counts)]
    if not head.multi_label:  # A fitted head, as with ``only``, has the frequencies in its biases.
        counts = _stops(head, data) if only is None else np.ones(len(x))
    _maximize_posterior(head, data, weights, examples, counts, _CORRECTION_STEPS)


def _stops(head: OntologyHead, data: Rows) -> np.ndarray:
    """How many examples have each label as a most specific one."""
    return head.taxonomy.implied.lowest(data.y[data.rows] == 1).sum(axis=0)


def _maximize_posterior(
    head: OntologyHead,
    data: Rows,
    weights: Callable[..., dict[str, Tensor]],
    examples: list[Tensor],
    counts: np.ndarray,
    steps: int,
) -> None:
    """Give the scorer ``weights(*deviations)``, where each deviation has a standard normal prior.

    ``examples`` counts those that bear on each deviation. Scaling by it lets few steps suffice.

    ``counts`` are those of the labels. A sigmoid leaves out the labels that have none, since every
    example would be a negative for them. A softmax has their logarithms added, which keeps the
    frequencies out of the weights, since examples are often chosen by label.
    """
    scorer = head.scorer
    fixed = {name: parameter.detach() for name, parameter in scorer.named_parameters()}
    variables = [torch.zeros_like(own, requires_grad=True) for own in examples]
    scales, batches = [(1 + own / 4).rsqrt() for own in examples], _Batches(data, head)
    shift: Any = 0
    options = {"weight": scorer.center.new_tensor(counts > 0)} if head.multi_label else {}
    if not head.multi_label:
        shift = scorer.center.new_tensor(np.log(counts + UNSEEN_COUNT))
    optimizer = torch.optim.LBFGS(
        variables, max_iter=steps, history_size=6, line_search_fn="strong_wolfe"
    )

    def deviations() -> list[Tensor]:
        return list(map(torch.mul, variables, scales))

    def terms() -> Iterator[Tensor]:
        yield torch.stack([own.square().sum() for own in deviations()]).sum() / 2
        for h, y, sample_weight in batches:
            logits = functional_call(scorer, fixed | weights(*deviations()), h) + shift
            own = options | {"sample_weight": sample_weight}
            yield head.loss(logits, y, **own) * head.loss_mass(y, **own)

    def minus_log_posterior() -> Tensor:
        optimizer.zero_grad()
        total = scorer.center.new_zeros(())
        for term in terms():
            term.backward()
            total += term.detach()
        return total

    optimizer.step(minus_log_posterior)
    scorer.load_state_dict(weights(*deviations()), strict=False)


class _Batches:
    """All of a data set, for each step. It stays on the head's device if it is small."""

    def __init__(self, data: Rows, head: OntologyHead) -> None:
        cells = len(data) * (head.in_channels + head.out_channels)
        self._parts = np.array_split(np.arange(len(data)), -(-cells // _CELLS_AT_ONCE))
        self._data, self._like = data, head.scorer.center
        self._dtype = None if head.scorer.takes_sparse else torch.float32
        self._held = list(self._read()) if cells <= _MOST_CELLS_HELD else None

    def __iter__(self) -> Iterator[list[Any]]:
        return iter(self._held or self._read())

    def _read(self) -> Iterator[list[Any]]:
        for part in self._parts:
            fields = self._data.take(part, self._dtype)
            yield [own.to(self._like) if isinstance(own, Tensor) else own for own in fields]
