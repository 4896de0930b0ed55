"""Without a taxonomy, the labels give one."""

import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from torch_onto import Taxonomy, read_labels
from torch_onto.io.grid import csv_text
from torch_onto.samples import LabelForm
from torch_onto.samples.lookup import Lookup

PATHS = [
    ("Home", "Food, Drink", "Tea"),
    ("Home", "Food, Drink", "Other"),
    ("Home", "Beds/Cots"),
    ("Toys", "Games", "Other"),
    ("Toys", "Games", "Cards"),
    ("Toys", "Dolls"),
] * 3
TEXTS = [f"the offer number {n}" for n in range(len(PATHS))]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(columns, name="t.csv", taxonomy=None, **options):
    frame = pd.DataFrame(columns)
    frame.to_csv(name, index=False) if name == "t.csv" else frame.to_json(
        name, orient="records", lines=True
    )
    return read_labels(name, taxonomy, **options)


def levels(*headings):
    return {"text": TEXTS} | pd.DataFrame([(*p, "")[:3] for p in PATHS], columns=headings).to_dict(
        "list"
    )


def paths_of(labels):
    """Each sample's paths of names, from the taxonomy's own links."""
    tax = labels.taxonomy
    return [
        [tuple(map(tax.name, [*tax.ancestors(x)[::-1], x])) for x in own]
        for own in tax.decode(labels.y)
    ]


@pytest.mark.parametrize("mark", [" > ", ">", " -> ", "::", "|", " / ", " \u203a "])
@pytest.mark.parametrize("heading", ["category", "breadcrumb"])
def test_a_column_of_paths(mark, heading):
    cells = list(map(mark.join, PATHS))
    labels = read({"text": TEXTS, "colour": ["red", "blue"] * 9, heading: cells})
    assert paths_of(labels) == [[path] for path in PATHS]
    lookup = Lookup(labels.taxonomy)
    assert [labels.form.cell(lookup, own) for own in labels.taxonomy.decode(labels.y)] == cells


@pytest.mark.parametrize(
    "headings",
    [
        "Cat1 Cat2 Cat3",
        "lvl1 lvl2 lvl3",
        "domain area topic",
        "category_level_1 category_level_2 category_level_3",
        "category subcategory subsubcategory",
        "shelf box drawer",
    ],
)
def test_level_columns(headings):
    columns = levels(*headings.split())
    if not headings.lower().startswith(
        ("cat1", "lvl", "category ")
    ):  # Their cells must show the order.
        columns[headings.split()[2]] = [f"{p[1]} {p[2]}" if p[2:] else "" for p in PATHS]
    labels = read(columns)
    assert labels.form.headings == tuple(headings.split())
    found = [labels.form.levels(labels.taxonomy, own) for own in labels.taxonomy.decode(labels.y)]
    assert pd.DataFrame(found).equals(pd.DataFrame(columns).fillna("").drop(columns="text"))


def test_lists_are_paths_only_if_their_names_keep_their_places():
    labels = read({"text": TEXTS, "label": PATHS}, "t.jsonl")
    assert paths_of(labels) == [[path] for path in PATHS]
    assert labels.form.items(labels.taxonomy, ["Dolls"]) == ["Toys", "Dolls"]
    tags = [["a", "b"], ["b"], ["b", "c"], ["a", "c"], ["c"], []] * 3
    labels = read({"text": TEXTS, "label": tags}, "t.jsonl")
    assert (labels.taxonomy.edges, labels.taxonomy.decode(labels.y)) == ([], tags)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Toys, Games", "HIV/AIDS", "none"], [["Toys, Games"], ["HIV/AIDS"], ["none"]]),
        (["dog; cat", "dog", "cat;car"], [["cat", "dog"], ["dog"], ["car", "cat"]]),
        (["dog, cat", "dog", "cat"], [["cat", "dog"], ["dog"], ["cat"]]),
        (["a > x; b > y", "a > z", "b > y"], [["x", "y"], ["z"], ["y"]]),
        (["a > x", "a>x", "a > age >65"], [["x"], ["x"], ["age >65"]]),
        (["1.0", "2", "1"], [["1"], ["2"], ["1"]]),
    ],
)
def test_a_cell_is_split_only_on_evidence(cells, expected):
    labels = read({"text": TEXTS[:6], "label": cells * 2})
    assert labels.taxonomy.decode(labels.y) == expected * 2


def test_other_spellings_of_a_name_are_merged_and_said():
    with pytest.warns(UserWarning, match='"toys" differ from other labels only in case'):
        labels = read(
            {"text": TEXTS[:4], "label": ["Toys > Cars", "toys > Cars", "Toys > Dolls", "Beds"]}
        )
    assert labels.taxonomy.labels == ["Beds", "Toys", "Cars", "Dolls"]


def test_a_shops_own_paths_are_an_input_and_a_copy_of_the_label_is_not():
    shop = [f"Our shop > Aisle {n % 5} > Good things" for n in range(18)]
    labels = read(
        levels("lvl1", "lvl2", "lvl3")
        | {"CategoryText": shop, "label": list(map(" > ".join, PATHS))}
    )
    assert labels.account.roles["CategoryText"] in ("text", "category")
    assert labels.account.left_out == {"label": "they give the labels away"}
    assert read(levels("lvl1", "lvl2", "lvl3"), label="lvl1").account.left_out.keys() == {
        "lvl2",
        "lvl3",
    }


@pytest.mark.parametrize(
    ("columns", "headings"),
    [
        ({"Product": "aabb", "Sub-product": "pqrs", "State": "xyxy"}, ("Product", "Sub-product")),
        ({"locale": "eeee", "scenario": "aabb", "intent": "pqrs"}, ("scenario", "intent")),
        ({"Y1": "3344", "Y": "5678", "Domain": "aabb", "area": "pqrs"}, ("Domain", "area")),
        ({"label": "5678", "label_text": "pqrs"}, ("label_text",)),
        ({"category": "pqrs", "unit": "aabb"}, ("category",)),
    ],
)
def test_the_labels_among_other_categories(columns, headings):
    table = {"text": TEXTS[:12]} | {heading: list(cells * 3) for heading, cells in columns.items()}
    assert read(table).form.headings == headings


def test_numbered_categories_beside_a_target_are_no_levels():
    labels = read(
        {"cat1": list("ab") * 9, "cat2": list("xyz") * 6, "target": list("pppqqqrrr") * 2},
        label="target",
    )
    assert labels.taxonomy.labels == ["p", "q", "r"]
    assert labels.account.headings("category") == ["cat1", "cat2"]
    assert read_labels("t.csv").account == labels.account


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"text": TEXTS, "intent": list("ab") * 9}, 'It may be "intent". Name it with label='),
        ({"category": list("ab") * 9, "label": list("xyz") * 6}, "may hold different labels"),
        (
            {"l1": list("aabb"), "l2": ["x", "", "y", "y"], "l3": list("pqrs")},
            'line 3: "l2" is empty',
        ),
        (
            {"item": ["a", "b", "c", "Total"], "n": [1, 2, 3, 6], "label": ["x", "y", "x", ""]},
            "row of sums",
        ),
    ],
)
def test_it_never_guesses(columns, message):
    with pytest.raises(ValueError, match=message):
        read(columns)


def test_a_class_that_reads_like_a_heading_is_no_header():
    labels = read(
        {"product_name": ["tv", "radio", "film"], "shelf": ["Video", "Audio", "Video"]},
        label="shelf",
    )
    assert len(labels) == 3
    assert (
        len(
            read(
                {
                    "product_name": ["tv", "radio", "film"],
                    "Cat1": ["Video", "Audio", "Video"],
                    "Cat2": list("abc"),
                }
            )
        )
        == 3
    )


def test_paths_that_training_lacked_are_unseen():
    first = read(levels("l1", "l2", "l3"))
    cells = ["toys > games > OTHER", "Toys > Games > Tea", "Pets > Dolls", "Dolls"]
    later = read({"id": list("abcd"), "labels": cells}, taxonomy=first.taxonomy, form=first.form)
    assert later.taxonomy.decode(later.y) == [["Games/Other"], ["Games"], [], ["Dolls"]]
    assert later.unseen == {"b": [("Toys", "Games", "Tea")], "c": [("Pets", "Dolls")]}
    with pytest.raises(ValueError, match="not in the taxonomy"):
        read_labels("t.csv", first.taxonomy)


def test_nested_folders():
    for folder in ["train/fruit/apple/red", "train/fruit/other", "train/veg/other", "test/veg"]:
        Path(folder).mkdir(parents=True)
        Path(folder, "1.jpg").touch()
    labels = read_labels("train")
    assert paths_of(labels) == [
        [("fruit", "apple", "red")],
        [("fruit", "other")],
        [("veg", "other")],
    ]
    assert labels.form.items(labels.taxonomy, ["red"]) == ["fruit/apple/red"]
    with pytest.raises(ValueError, match='split into "test", "train"'):
        read_labels(".")


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("animal > dog", "animal > cat"),
        ("animal/dog", "animal/cat"),
        ("dog", "cat"),
        ("dog/cat", "cat"),
    ],
)
def test_the_labels_of_a_given_taxonomy_keep_their_form_too(cell, written):
    tax = Taxonomy.from_dict({"animal": ["dog", "cat"]})
    cells = [cell, cell.replace("dog", "cat") if "cat" not in cell else "dog/dog"]
    assert read({"x": [1.5, 2.5], "label": cells}, taxonomy=tax).form.items(tax, ["cat"]) == [
        written
    ]


def test_columns_of_flags_and_other_formats():
    flags = read({"x": [1.5, 2.5], "dog": [1, 0], "cat": [1, 1]}, label=["dog", "cat"])
    assert flags.taxonomy.decode(flags.y) == [["dog", "cat"], ["cat"]]
    Path("t.txt").write_text("__label__a __label__b one\n__label__a __label__c two\n")
    Path("t.svm").write_text("1,2 1:0.5\n1,3 2:1\n")
    for name, labels in {"t.txt": "abc", "t.svm": "123"}.items():
        found = read_labels(name)
        assert (found.taxonomy, found.y.tolist()) == (
            Taxonomy(list(labels)),
            [[1, 1, 0], [1, 0, 1]],
        )


NAMES = st.sampled_from(["Tea", "Other", "Beds & Cots", "A/V", "=Sum", "Food, Drink"])


@given(
    st.lists(st.lists(NAMES, min_size=2, max_size=4).map(tuple), min_size=1, max_size=8),
    st.sampled_from(["paths", "lists"]),
)
def test_answers_read_back_as_the_same_labels(tmp_path_factory, paths, layout):
    path = tmp_path_factory.mktemp("answers") / "t.jsonl"
    path.write_text("".join(json.dumps({"label": " > ".join(own)}) + "\n" for own in paths))
    first = read_labels(path)
    assert paths_of(first) == [[own] for own in paths]
    form, answers = (
        LabelForm(layout, headings=("labels",), gave_taxonomy=True),
        first.taxonomy.decode(first.y),
    )
    cells = [[str(n), form.cell(Lookup(first.taxonomy), own)] for n, own in enumerate(answers)]
    path.with_name("a.csv").write_text(csv_text([["input", "labels"], *cells]))
    again = read_labels(path.with_name("a.csv"), first.taxonomy, form=form)
    assert (again.y == first.y).all()


@pytest.mark.parametrize(
    ("name", "sizes"), [("mwpd/train.jsonl.gz", [37, 76, 282]), ("wos/train.csv.gz", [7, 134])]
)
def test_real_tables(shared, name, sizes):
    assert list(map(len, read_labels(shared / "data/texts" / name).taxonomy.levels)) == sizes
