import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from torch_onto.io import read_yaml

names = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1).filter("<<".__ne__)
trees = st.recursive(names, lambda below: st.lists(below) | st.dictionaries(names, below))


@given(tree=trees)
def test_it_reads_what_pyyaml_writes(tmp_path_factory, tree):
    path = tmp_path_factory.mktemp("yaml") / "t.yaml"
    path.write_text(yaml.safe_dump(tree, allow_unicode=True), encoding="utf-8")
    assert read_yaml(path) == tree


def test_scalars_stay_strings_and_only_a_value_can_be_null(write):
    path = write("t.yaml", "no: [on, null, 010, 1.10, NA, None]\nnull:\nleaf: null\n")
    expected = {"no": ["on", "null", "010", "1.10", "NA", "None"], "null": None, "leaf": None}
    assert read_yaml(path) == expected


def test_aliases_are_followed(write):
    assert read_yaml(write("t.yaml", "a: &x [b]\nc: *x")) == {"a": ["b"], "c": ["b"]}


EXPANDING = "l0: &l0 [a]\n" + "".join(f"l{n + 1}: &l{n + 1} [{f'*l{n},' * 9}]\n" for n in range(12))
FAULTS = {
    'line 3: the key "a" is repeated': "a: [b]\nc: [d]\na: [e]\n",
    "must follow the whole": "a: &x [*x]",
    "not valid YAML.*line 1": "a: [b",
    "holds 2": "a: b\n---\nc: d\n",
    "holds 0": "# nothing\n",
    "limit of 5,000,000 entries": EXPANDING,
    "deeper than the limit": "- " * 30_000 + "a",
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_are_refused(write, message):
    with pytest.raises(ValueError, match=message):
        read_yaml(write("t.yaml", FAULTS[message]))
