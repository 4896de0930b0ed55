import subprocess
import sys
from pathlib import Path

import pytest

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


def test_show_and_convert_say_what_was_decided(run):
    Path("t.csv").write_text("id,name,parent,owner\n1,Tools,,Ann\n2,Saws,1,Bo\n3,Kits,99,Cy\n")
    assert "--unknown-parents drop" in run("taxonomy", "show", "t.csv", status=1).err
    shown = run("taxonomy", "show", "t.csv", "--unknown-parents", "drop").out
    converted = run("taxonomy", "convert", "t.csv", "t.json", "--unknown-parents", "drop").err
    for text in (shown, converted):
        assert "t.csv: records\n  labels: 3, edges: 1, roots: 2" in text
        assert 'left out (no row of its own): "99"\n  left out (not needed): "owner"' in text
