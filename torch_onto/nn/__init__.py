"""Layers and losses."""

from .audio_backbones import Cnn9Lstm, LightCnn
from .classifier import Classifier
from .dynamic_weighting import DynamicWeightingEmbedding
from .gcn_head import GCNLabelHead
from .loss import masked_bce
from .ontology_head import OntologyHead, linear_head, paper_head
from .transfer import OntologyTransfer

__all__ = [
    "Classifier",
    "Cnn9Lstm",
    "DynamicWeightingEmbedding",
    "GCNLabelHead",
    "LightCnn",
    "OntologyHead",
    "OntologyTransfer",
    "linear_head",
    "masked_bce",
    "paper_head",
]
