import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("from torch_onto import Taxonomy; Taxonomy(['a']).decode([1])", ["torch"]),
        (
            "from torch_onto import GCNLabelHead, OntologyHead",
            ["librosa", "torchaudio", "soundfile", "gensim", "wordfreq", "accelerate", "sklearn"],
        ),
        (
            "from torch_onto import *; from torch_onto import pipeline; pipeline.train;"
            "OntologyHead(2, Taxonomy(['a']))",
            ["torch_geometric"],
        ),
    ],
)
def test_an_import_brings_only_what_it_needs(code, absent):
    probe = f"{code}; import sys; print([name for name in {absent} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "[]"


@pytest.mark.parametrize(
    "use", ["tax.to_data()", "graph.to_data()", "GCNLabelHead(4, graph)(torch.ones(1, 4))"]
)
def test_the_first_use_of_pyg_gives_no_warning(use):
    start = "import torch; from torch_onto import *; tax = Taxonomy.from_dict({'a': ['b']})"
    code = f"{start}; graph = LabelGraph.from_taxonomy(tax); {use}"
    done = subprocess.run([sys.executable, "-W", "always", "-c", code], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
