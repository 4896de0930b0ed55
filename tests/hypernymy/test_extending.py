import csv
import io

import pytest
from sklearn.feature_extraction.text import HashingVectorizer

from torch_onto import Taxonomy
from torch_onto.cli import main
from torch_onto.hypernymy.extending import read_terms

COLOURS = ["red", "old", "big", "dry", "soft", "aged", "young", "sweet", "smoked", "french"]
DEFINED = {"blue cheese": "a cheese, with mould", "port": ""}


class Letters:
    def encode(self, texts):
        return HashingVectorizer(analyzer="char_wb", ngram_range=(3, 3), n_features=256).transform(
            texts
        )


@pytest.fixture
def extend(tmp_path, monkeypatch, capsys):
    """Runs the command on a file of paths with numeric ids, and returns its rows and messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("torch_onto.hypernymy.growth.load_encoder", lambda _: Letters())
    paths = ["Food", "Drink", "Food > Cheese", "Drink > Wine"]
    paths += [f"{path} > {word} {path.split()[-1]}" for path in paths[2:] for word in COLOURS]
    (tmp_path / "shop.txt").write_text("".join(f"{n} - {p}\n" for n, p in enumerate(paths, 100)))

    def run(terms, *options, status=0):
        (tmp_path / "terms.csv").write_text(terms)
        with pytest.raises(SystemExit) as ended:
            main(["taxonomy", "extend", "shop.txt", "--terms", "terms.csv", "--top", "1", *options])
        out, err = capsys.readouterr()
        assert ended.value.code == status, err
        return {row["term"]: row for row in csv.DictReader(io.StringIO(out))}, err

    return run


def test_only_likely_terms_are_added_and_they_get_the_next_ids(extend):
    terms = "term,definition\nblue cheese,\nxylophone,\nRed wines,\n"
    rows, _ = extend(terms, "--out", "grown.txt")
    assert {term: row["verdict"] for term, row in rows.items()} == {
        "blue cheese": "add",
        "xylophone": "nothing fits",
        "Red wines": "exists",
    }
    assert rows["blue cheese"]["path"] == "Food > Cheese"
    grown = Taxonomy.read("grown.txt")
    assert (len(grown), grown.name("124"), grown.parents("124")) == (25, "blue cheese", ["102"])


def test_a_definition_becomes_the_description(extend):
    extend("term,definition\nport,a wine\n", "--out", "grown.json", "--accept", "0")
    grown = Taxonomy.read("grown.json")
    assert (grown.parents("124"), grown.descriptions[-1]) == (["103"], "a wine")


@pytest.mark.parametrize(
    ("terms", "out", "message"),
    [
        ("port", "grown.obo", "suffix"),
        ("port > tawny", "grown.txt", "read back"),
        ("port", "shop.txt", "exists"),
    ],
)
def test_an_output_that_cannot_be_written_is_refused_first(
    extend, monkeypatch, terms, out, message
):
    monkeypatch.setattr("torch_onto.hypernymy.growth.load_encoder", pytest.fail)
    err = extend(terms, "--out", out, status=1)[1]
    assert message in err
    assert f"error: {out}" in err


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("t.txt", "salt, coarse\n\nport\n", {"salt, coarse": "", "port": ""}),
        ("t.csv", "Term\nport\n", {"port": ""}),
        ("t.txt", 'term,definition\nblue cheese,"a cheese, with mould"\nport\n', DEFINED),
        (
            "t.csv",
            "New terms;\n\nDescription;Name\na cheese, with mould;blue cheese\n;port\n",
            DEFINED,
        ),
        ("t.txt", "term\tdefinition\nblue cheese\ta cheese, with mould\nport\t\n", DEFINED),
    ],
)
def test_the_forms_of_a_terms_file(write, name, text, expected):
    assert read_terms(write(name, text)) == expected


@pytest.mark.parametrize("text", ["port,a wine\nbrie,a cheese\n", "definition\na wine\n"])
def test_a_table_without_a_column_of_terms_is_refused(write, text):
    with pytest.raises(ValueError, match='needs a header with "term"'):
        read_terms(write("t.csv", text))
