from .curves import intervals as intervals
from .curves import precision_coverage as precision_coverage
from .curves import precision_recall as precision_recall
from .embeddings import tsne as tsne
from .graphs import label_graph as label_graph
from .graphs import taxonomy_tree as taxonomy_tree
from .matrices import confusion as confusion
from .matrices import cooccurrence as cooccurrence
