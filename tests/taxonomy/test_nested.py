import pytest

from torch_onto import Taxonomy


def test_nested_forms_agree_and_ragged_trees_have_no_phantoms():
    expected = Taxonomy(["a", "b", "c", "d", "e"], [("a", "b"), ("b", "c"), ("a", "d")])
    assert Taxonomy.from_dict({"a": {"b": ["c"], "d": None}, "e": []}) == expected
    assert Taxonomy.from_dict([{"a": [{"b": "c"}, "d", "d"]}, "e"]) == expected


def test_a_repeated_name_is_two_labels_unless_asked():
    tree = {"animal": ["Other"], "vehicle": ["Other"]}
    tax = Taxonomy.from_dict(tree)
    assert tax.labels == ["animal", "animal/Other", "vehicle", "vehicle/Other"]
    assert tax.names == ["animal", "Other", "vehicle", "Other"]
    with pytest.raises(ValueError, match='name of "animal/Other", "vehicle/Other"'):
        tax.encode([["Other"]])
    assert Taxonomy.from_dict(tree, repeats="same").encode([["Other"]]).tolist() == [[1, 1, 1]]


def test_an_adjacency_list_is_ambiguous():
    tree = {"animal": ["dog"], "dog": ["puppy"]}
    with pytest.raises(ValueError, match='repeats="same"'):
        Taxonomy.from_dict(tree)
    assert Taxonomy.from_dict(tree, repeats="same").edges == [("animal", "dog"), ("dog", "puppy")]


def test_a_dict_that_contains_itself():
    tree = {}
    tree["a"] = tree
    with pytest.raises(ValueError, match="cycle"):
        Taxonomy.from_dict(tree)


def test_odd_names_stay_intact(write):
    text = "\ufeffno:\r\n  - 010\r\n\r\n  - null\r\n  - música\r\n  - a, b/c $d$\r\n"
    labels = Taxonomy.read(write("t.YML", text)).labels
    assert labels == ["no", "010", "null", "música", "a, b/c $d$"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.yaml", "animal\n  dog\n", "plain text"),
        ("t.yaml", "- id: 1\n  name: dog\n- cat", "is a record"),
        ("t.yaml", "animal: dog, cat\nvehicle: car, bus", "would be one child"),
        ("t.json", '{"a": "w", "b": "x", "c": "y", "d": "z"}', "parent=0 or parent=1"),
        ("t.yaml", "animal:\n  description: It moves\n  dog:\nplant:", "is a record"),
        ("t.yaml", "a:\n  -\n", 'under "a" is None'),
        ("t.yaml", "coarse: {1: a, 2: b}\nfine: {1: {1: c}}", "Group 2 must be under both"),
    ],
)
def test_files_that_would_be_misread_are_refused(write, name, text, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        Taxonomy.read(write(name, text))


def test_the_dcase_taxonomy(shared):
    tax = Taxonomy.read(shared / "data/sonyc-ust/dcase-ust-taxonomy.yaml")
    assert [len(level) for level in tax.levels] == [8, 23]
    assert ("3_non-machinery-impact", "3-1_non-machinery-impact") in tax.edges
    assert tax.names.count("non-machinery-impact") == 2
    assert tax.decode(tax.encode([["siren"]])) == [["5-3_siren"]]
