"""For scorers that share along the taxonomy by themselves."""

from typing import Any

import scipy.sparse as sp

from ..nn import OntologyHead
from ..taxonomy import Taxonomy


def ancestors_of(taxonomy: Taxonomy) -> sp.csr_array:
    """``[labels, labels]``: row i marks every label above i."""
    itself = sp.eye_array(len(taxonomy), dtype=bool, format="csr")
    return taxonomy.possible.up(itself) > itself


def head_over(scorer: Any, taxonomy: Taxonomy, options: dict[str, Any]) -> OntologyHead:
    """A head that adds neither shrinkage nor sums along paths."""
    apart: Any = {"pooling": 0, "sharing": Taxonomy(taxonomy.labels)}
    return OntologyHead(scorer.in_channels, taxonomy, head=scorer, **apart | options)
