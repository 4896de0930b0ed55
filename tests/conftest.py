import os
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

from torch_onto import Taxonomy

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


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
    return os.environ | {"CUDA_VISIBLE_DEVICES": "", "ACCELERATE_USE_CPU": "true"}


@pytest.fixture(scope="session")
def tagger():
    """The spaCy model's name. ``make test`` installs it."""
    return pytest.importorskip("en_core_web_sm").__name__
