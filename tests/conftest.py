import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, settings

from torch_onto import Taxonomy
from torch_onto.nn import TextEncoder
from torch_onto.text.encoders import DEFAULT_ENCODER

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gensim") and sys.version_info >= (3, 14):
        pytest.skip("gensim has no build for Python 3.14")


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)
    np.random.seed(0)  # noqa: NPY002  scikit-learn's checks draw from it.


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    return SHARED


@pytest.fixture
def tax():
    """Ragged, three levels deep, and with a label that has two parents."""
    return Taxonomy.from_edges(
        [
            ("animal", "dog"),
            ("animal", "cat"),
            ("dog", "puppy"),
            ("vehicle", "car"),
            ("vehicle", "horse"),
            ("animal", "horse"),
            ("dog", "hound"),
        ]
    )


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return torch.device(request.param)


@pytest.fixture
def write(tmp_path):
    def write_text(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write_text


@pytest.fixture
def cpu_environment():
    return os.environ | {"CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture
def torchrun(cpu_environment):
    """Runs a program in two real processes."""

    def run(*arguments):
        launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
        launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
        command = [sys.executable, *launch, *map(str, arguments)]
        subprocess.run(command, env=cpu_environment, check=True, timeout=300)

    return run


@pytest.fixture(scope="session", autouse=True)
def _own_feature_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCH_ONTO_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def blobs():
    """Synthetic features, with one label for each row, and their taxonomy."""
    tax = Taxonomy.from_dict({"animal": ["dog", "cat"], "vehicle": ["car", "bus"]})
    labels = ["dog", "cat", "car", "bus"] * 20
    noise = np.random.default_rng(0).normal(0, 0.15, (len(labels), len(tax)))
    return tax.encode(labels).numpy() + noise, labels, tax


@pytest.fixture(scope="session")
def tagger():
    """The spaCy model's name. ``make test`` installs it."""
    return pytest.importorskip("en_core_web_sm").__name__


@pytest.fixture(scope="session")
def sentence_encoder():
    """The default encoder, all-MiniLM-L6-v2."""
    pytest.importorskip("sentence_transformers")
    try:
        return TextEncoder.from_name(DEFAULT_ENCODER)
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
