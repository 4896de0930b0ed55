"""A scorer whose weights start from the labels' names."""

from typing import Any

import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..graph import LabelGraph
from .gcn_head import GCNLabelHead
from .head import Head
from .sparse import SparseMatrix
from .word_scorer import WordScorer


class NameScorer(Head):
    r"""Scores an encoder's vectors against label features that lie in the same space.

    An input is a vector :math:`v`, followed by its counts :math:`t` of the words in the labels'
    names, if it has any, and by the input of ``words``. With :math:`u` for :math:`v` centred and
    scaled to length 1,

    .. math:: z = \hat A X u + \sum_j s_j M_j \frac{t}{t + 1} + b

    The first term is a :class:`GCNLabelHead` of one layer, whose weight starts as the identity.
    :class:`~torch_onto.OntologyClassifier` builds this scorer and fits it when it is given texts
    or an ``encoder``.

    Args:
        graph: :math:`\hat A`.
        x: :math:`X`, the label features ``[labels, channels]``.
        matches: The matrices :math:`M_j` one below another, ``[kinds * labels, terms]``. By
            default there are no terms.
        words: Its logits make up ``word_shares`` of the result. With it, the input may be a sparse
            matrix of SciPy.

    Shapes:
        ``[..., channels + terms]`` to logits ``[..., labels]``.

    Example:
        >>> scorer = NameScorer(LabelGraph(torch.eye(2)), torch.eye(2))
        >>> scorer(torch.tensor([0.0, 3.0])).tolist()
        [0.0, 1.0]
    """

    gcn: Any

    def __init__(
        self,
        graph: LabelGraph,
        x: Tensor,
        matches: sp.sparray | None = None,
        words: WordScorer | None = None,
    ) -> None:
        super().__init__()
        labels, channels = x.shape
        self.gcn = GCNLabelHead(channels, graph, x, num_layers=1, freeze=False)
        nn.init.eye_(self.gcn.convs[0].lin.weight)
        self.matches = None if matches is None else SparseMatrix(matches)
        rows, terms = (0, 0) if matches is None else map(int, matches.shape)
        self.words, self._own_channels, self.out_channels = words, channels + terms, labels
        self.center = nn.Buffer(torch.zeros(channels))
        self.match_shares = nn.Parameter(torch.ones(rows // labels))
        self.word_shares = nn.Buffer(torch.zeros(labels))
        #: At 1 the labels compete as in a softmax, which a sigmoid needs until it has examples.
        self.competition = nn.Parameter(torch.zeros(()))

    @property
    def in_channels(self) -> int:  # type: ignore[override]
        """The input's width."""
        return self._own_channels + (0 if self.words is None else self.words.in_channels)

    @property
    def takes_sparse(self) -> bool:
        """Whether batches should stay sparse."""
        return self.words is not None

    def forward(self, h: Any) -> Tensor:
        """Score every label.

        Args:
            h: ``[..., channels + terms]``.

        Returns:
            Logits ``[..., labels]``.
        """
        self._check_input(h)
        rows = h if sp.issparse(h) else h.reshape(-1, self.in_channels)
        own = rows[:, : self._own_channels]
        own = torch.from_numpy(own.toarray()).to(self.center) if sp.issparse(own) else own
        logits = self.gcn(self.directions(own))
        if self.matches is not None:
            counts = own[:, len(self.center) :].T
            found = self.matches(counts / (counts + 1))
            by_kind = found.reshape(len(self.match_shares), self.out_channels, -1)
            logits = logits + (self.match_shares[:, None, None] * by_kind).sum(0).T
        logits = logits - self.competition * (logits - self.gcn.bias).logsumexp(-1, keepdim=True)
        if self.words is not None:
            of_words = self.words(rows[:, self._own_channels :])
            logits = logits + self.word_shares * (of_words - logits)
        return logits.reshape(*h.shape[:-1], self.out_channels)

    def directions(self, h: Tensor) -> Tensor:
        """Centre the vectors of ``[..., channels + terms]``, and scale them to length 1."""
        vectors = F.normalize(h[..., : len(self.center)], dim=-1)
        return F.normalize(vectors - self.center, dim=-1)

    def own_shares(self) -> Tensor:
        """``[labels, 1]``: the share of each label's weights that its own features make up."""
        return torch.tensor(self.gcn.adjacency.to_scipy().diagonal()[:, None]).to(self.center)

    def saved_arguments(self) -> dict[str, Any]:
        """Return the arguments with which :func:`~torch_onto.load` builds the scorer again."""
        return {
            "graph": LabelGraph(self.gcn.adjacency.to_scipy(), labels=self.gcn.labels),
            "x": self.gcn.x.detach(),
            "matches": None if self.matches is None else self.matches.to_scipy(),
            "words": self.words,
        }
