"""What unlabelled samples add: how each label's samples look, and how common the labels are."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from torch import Tensor

from ...nn import NameScorer
from ...taxonomy import Taxonomy
from ..sharing import ancestors_of
from .examples import UNSEEN_COUNT

_FEEDBACK_SAMPLES, _FEEDBACK_WEIGHT, _FEEDBACK_DISCOUNT = 5, 5.0, 0.15
_EXAMPLES_TO_HALVE_FEEDBACK = 16
_PRIOR_ROUNDS, _BRANCH_SMOOTHING, _BRANCH_WEIGHT, _EXAMPLES_TO_TRUST = 6, 3.0, 1.1, 1.0
_MOST_CLUSTERED = 20_000


@torch.no_grad()
def add_feedback(scorer: NameScorer, h: Tensor, answers: np.ndarray, examples: int) -> None:
    """Move each of ``answers`` towards the few samples of ``h`` that are most surely its own.

    This is the pseudo-relevance feedback of text retrieval. Every label takes equally many samples
    and there is one round, so no label can swallow its neighbours as in self-training. The move
    fades where there are few samples for each label, or many ``examples``.
    """
    if not len(h):
        return
    strength = min(1, len(h) / len(answers))
    strength /= 1 + examples / len(answers) / _EXAMPLES_TO_HALVE_FEEDBACK
    count = int(np.clip(len(h) // len(answers), 1, _FEEDBACK_SAMPLES))
    surest = scorer(h)[:, answers].log_softmax(1).topk(count, dim=0).indices
    typical = F.normalize(scorer.directions(h[surest]).sum(0))
    for weights in (scorer.gcn.x, scorer.match_shares):
        weights *= 1 - strength * _FEEDBACK_DISCOUNT
    scorer.gcn.x[answers] += strength * _FEEDBACK_WEIGHT * typical / scorer.own_shares()[answers]


@torch.no_grad()
def log_prior(logits: Tensor, stops: np.ndarray, answers: np.ndarray, taxonomy: Taxonomy) -> Any:
    """Estimate how much commoner each of ``answers`` is than the average, as a logarithm.

    ``logits`` are those of the unlabelled samples under equal frequencies, and ``stops`` counts the
    examples of each label. It is the EM estimate of Saerens et al. (2002). A label with no example
    takes its branch's estimate, because its own mostly shows how vague its name is.
    """
    above = ancestors_of(taxonomy)[answers].astype(float)
    below, mean_above = sp.csr_array(above.T), normalize(above, "l1")
    given, logits = stops[answers], logits[:, answers]
    usual = (len(logits) + given.sum()) / len(answers)
    expected = usual * below.sum(axis=1) + _BRANCH_SMOOTHING
    trust, prior = given / (given + _EXAMPLES_TO_TRUST), np.zeros(len(answers))
    for _ in range(_PRIOR_ROUNDS):
        guessed = (logits + torch.from_numpy(prior).to(logits)).softmax(1).sum(0)
        counts = given + guessed.cpu().numpy()
        branch = mean_above @ np.log((below @ counts + _BRANCH_SMOOTHING) / expected)
        own = np.log((counts + UNSEEN_COUNT) / (usual + UNSEEN_COUNT))
        prior = trust * own + (1 - trust) * _BRANCH_WEIGHT * branch
    return torch.from_numpy(prior).to(logits)


def worth_labelling(vectors: np.ndarray, doubts: np.ndarray, count: int) -> np.ndarray:
    """Choose up to ``count`` samples, each typical of many that the model doubts, the best first.

    They lie nearest to the centres of k-means clusters in which a sample weighs as much as it is
    doubted, and are in the order of their clusters' weights.
    """
    rows = np.unique(vectors, axis=0, return_index=True)[1]
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_CLUSTERED), dtype=int)]
    points, weights = normalize(vectors[rows]), doubts[rows] + 1e-6
    clusters = KMeans(min(count, len(rows)), max_iter=20, random_state=0)
    nearest = clusters.fit_transform(points, sample_weight=weights).argmin(0)
    totals = np.bincount(clusters.labels_, weights, minlength=len(nearest))
    return rows[list(dict.fromkeys(nearest[np.argsort(-totals, kind="stable")]))]
