"""A random set of samples reads back equal from every layout, or is refused."""

import csv
import io
import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from torch_onto import Taxonomy, read_labels
from torch_onto.io.grid import csv_text, split_cells
from torch_onto.samples import read_unlabelled
from torch_onto.samples.lookup import Lookup

NAMES = ["dog", "cat", "fire truck", "a;b", "a", "b", "x, y", "it's", "NA", "label", "7", "Größe"]
TEXTS = st.lists(st.sampled_from(["it", "barks", "dog", "a,b;", '"', "13", "```", "id"]), min_size=2, max_size=5).map(" ".join)  # fmt: skip


@st.composite
def data_sets(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=6, unique=True))
    parents = [draw(st.sampled_from([None, *names[:n]])) for n in range(len(names))]
    tax = Taxonomy(names, [(up, own) for up, own in zip(parents, names, strict=True) if up])
    own = st.lists(st.sampled_from(names), max_size=3, unique=True)
    rows = draw(st.lists(st.tuples(own, TEXTS), min_size=1, max_size=6))
    return tax, [(f"s{n}.wav", labels, text) for n, (labels, text) in enumerate(rows)]


def delimited(rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue()


def tables(tax, rows):
    cell = Lookup(tax).cell
    long = [[id, own] for id, labels, _ in rows for own in labels or [""]]
    return {
        "lists": [["file", "text", "labels"], *([id, text, cell(own)] for id, own, text in rows)],
        "no id": [["text", "tags"], *([text, repr(own)] for _, own, text in rows)],
        "no header": [[id, cell(own)] for id, own, _ in rows],
        "a row for each label": [["file", "label"], *long],
        "numbered columns": [["id", "tag 1", "tag 2", "tag 3"], *([id, *own] for id, own, _ in rows)],
        "flags": [["id", *tax], *([id, *(int(n in own) for n in tax)] for id, own, _ in rows)],
        "segments": [["file", "onset", "offset", "class"], *([id, 0.5, 2, own] for id, own in long)],
        "annotators": [["file", "rater", "label"], *([id, r, own] for id, own in long for r in "pq")],
    }  # fmt: skip


def documents(tax, rows):
    def task(id, own, text):
        return {"id": id, "data": {"text": text}, "annotations": [{"result": [{"value": {"choices": own}}]}]}  # fmt: skip

    coco = {
        "images": [{"id": id, "file_name": id} for id, *_ in rows],
        "annotations": [{"image_id": id, "category_id": f"c{n}"} for id, own, _ in rows for n in own],
        "categories": [{"id": f"c{name}", "name": name} for name in tax],
    }  # fmt: skip
    arff = "".join(f"@attribute {name!r} {{0,1}}\n" for name in tax) + "@attribute f real\n@data\n"
    return {
        "keyed.json": json.dumps({id: own for id, own, _ in rows}),
        "lines.jsonl": "\n".join(json.dumps({"text": text, "y": own}) for _, own, text in rows),
        "studio.json": json.dumps([task(*row) for row in rows]),
        "coco.json": json.dumps(coco),
        "fasttext.txt": "\n".join(" ".join([*(f"__label__{n.replace(' ', '_')}" for n in own), text]) for _, own, text in rows),
        "dense.arff": arff + "\n".join("".join(f"{int(n in own)}," for n in tax) + "2" for _, own, _ in rows),
        "sparse.arff": arff + "\n".join("{" + ",".join(f"{c} 1" for c in sorted(tax.indices(own))) + "}" for _, own, _ in rows),
    }  # fmt: skip


EXAMPLE = Taxonomy(["dog", "cat"]), [("a.wav", ["dog"], "it barks"), ("b.wav", ["cat"], "it is")]
LAYOUTS = [*tables(*EXAMPLE), *documents(*EXAMPLE)]


def written(folder, layout, tax, rows, separator):
    path = folder / (layout if "." in layout else "labels.csv")
    text = documents(tax, rows).get(layout) or delimited(tables(tax, rows)[layout], separator)
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_plain_data_set_is_never_refused(tmp_path, layout):
    labels = read_labels(written(tmp_path, layout, *EXAMPLE, ","), EXAMPLE[0])
    assert labels.y.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=25)
@given(data=data_sets(), separator=st.sampled_from(",;\t"))
def test_equal_or_refused(tmp_path_factory, layout, data, separator):
    tax, rows = data
    assume(any(own for _, own, _ in rows))
    with suppress(ValueError):
        labels = read_labels(written(tmp_path_factory.getbasetemp(), layout, *data, separator), tax)
        assert labels.y.tolist() == tax.encode([own for _, own, _ in rows]).tolist()


@given(st.lists(st.text("ab;,|> []\"'", min_size=1).filter(lambda t: t == t.strip()), min_size=1, unique=True), st.data())  # fmt: skip
def test_a_written_list_reads_back(names, data):
    lookup = Lookup(Taxonomy(names))
    own = data.draw(st.lists(st.sampled_from(names), unique=True))
    assert lookup.items(lookup.cell(own)) == own


@given(st.lists(st.lists(st.text("a,;\"'=\n ").map(lambda t: f"{t}z".strip()), min_size=2, max_size=2)), st.sampled_from(",;\t"))  # fmt: skip
def test_written_cells_read_back(rows, separator):
    rows = [["id", "text"], *rows]
    assert split_cells(csv_text(rows, separator), None, "a.csv").rows == rows


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("files").iterdir()), ids=lambda p: p.name)  # fmt: skip
@settings(max_examples=12)
@given(data=st.data())
def test_a_damaged_file_is_read_or_explained(tmp_path_factory, path, data):
    text = path.read_text()
    pieces = st.sampled_from([*"\"',;\t\n {}[]:?%\\0", "", "null", "-1", "1e999", "dog", "id"])
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, len(text)))
        text = text[:start] + data.draw(pieces) + text[start + data.draw(st.integers(0, 12)) :]
    (damaged := tmp_path_factory.getbasetemp() / path.name).write_text(text)
    tax = Taxonomy.from_dict({"animal": ["dog", "cat"], "vehicle": ["car", "bus"], "0": ["1", "2"]})
    for read in (read_labels, read_unlabelled):
        try:
            labels = read(damaged, tax)
        except ValueError as error:
            outcome = path.name in str(error)
        else:
            outcome = np.shape(labels.y) == (len(labels.ids), len(tax))
        assert outcome
