from .graph import LabelGraph as LabelGraph
from .nn import Classifier as Classifier
from .nn import GCNLabelHead as GCNLabelHead
from .nn import OntologyHead as OntologyHead
from .nn import OntologyTransfer as OntologyTransfer
from .taxonomy import Taxonomy as Taxonomy
from .text import label_features as label_features
