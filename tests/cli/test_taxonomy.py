import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.feature_extraction.text import HashingVectorizer

from torch_onto import Taxonomy

pytestmark = pytest.mark.usefixtures("project")


@pytest.mark.parametrize("arguments", ["--help", "train --help", "taxonomy show taxonomy.yaml"])
def test_it_starts_without_torch(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "torch_onto", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "sklearn"}


def test_show_and_convert(run, blobs):
    assert run("taxonomy", "show", "taxonomy.yaml", "--depth", 1).out.startswith("animal ...\n")
    run("taxonomy", "convert", "taxonomy.yaml", "t.csv")
    assert Taxonomy.read("t.csv") == blobs[2]
    assert "exists" in run("taxonomy", "convert", "taxonomy.yaml", "t.csv", status=1).err


def test_an_error_names_the_option_that_settles_it(run):
    Path("pair.csv").write_text("a,b\nb,c\n")
    assert "--parent" in run("taxonomy", "show", "pair.csv", status=1).err
    assert run("taxonomy", "show", "pair.csv", "--parent", 1).out.startswith("c\n└── b")
    assert "missing.csv: No such file" in run("taxonomy", "show", "missing.csv", status=1).err


def test_extend(run, monkeypatch):
    class Letters:
        def encode(self, texts):
            return HashingVectorizer(
                analyzer="char_wb", ngram_range=(3, 3), n_features=256
            ).transform(texts)

    monkeypatch.setattr("torch_onto.hypernymy.growth.load_encoder", lambda _: Letters())
    kinds = {kind: [f"{a} {kind}" for a in ("red", "old", "big")] for kind in ("wine", "cheese")}
    Taxonomy.from_dict(kinds).write("food.json")
    Path("terms.txt").write_text("blue cheese\n\nwhite wine\n")
    options = ["--terms", "terms.txt", "--out", "grown.json", "--top", 1, "--accept", 0]
    rows = run("taxonomy", "extend", "food.json", *options).rows
    assert [row["parent"] for row in rows] == ["cheese", "wine"]
    assert Taxonomy.read("grown.json").parents("white wine") == ["wine"]
