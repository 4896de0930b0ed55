import csv
from pathlib import Path

import networkx as nx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from strategies import taxonomies

from torch_onto import Taxonomy

TEXT = st.text(st.sampled_from("ab1 ,;|/\"'=-#>é\t"), min_size=1, max_size=4).filter(str.strip)


@given(taxonomies(), st.data())
def test_relatives_equal_networkx(tax, data):
    graph = tax.to_networkx()
    one, other = (data.draw(st.sampled_from(tax.labels)) for _ in range(2))
    assert set(tax.ancestors(one)) == nx.ancestors(graph, one)
    assert set(tax.descendants(one)) == nx.descendants(graph, one)
    assert set(tax.subtree(one).edges) == set(graph.subgraph([one, *tax.descendants(one)]).edges)
    common = {one, *nx.ancestors(graph, one)} & {other, *nx.ancestors(graph, other)}
    lowest = tax.lowest_common_ancestor(one, other)
    assert lowest in (common or {None})
    assert lowest is None or not common & nx.descendants(graph, lowest)
    assert set(tax.prune([[one], other])) == {
        one,
        other,
        *tax.ancestors(one),
        *tax.ancestors(other),
    }
    assert [{tax.labels[i] for i in level} for level in tax.levels] == list(
        map(set, nx.topological_generations(graph))
    )


@given(taxonomies(), st.data())
def test_removing_labels_keeps_the_others_related(tax, data):
    gone = data.draw(st.sets(st.sampled_from(tax.labels), max_size=len(tax) - 1))
    smaller = tax.remove(gone)
    assert smaller.labels == [label for label in tax if label not in gone]
    assert all(
        set(smaller.ancestors(label)) == set(tax.ancestors(label)) - gone for label in smaller
    )


def test_edits_and_their_difference(tax):
    newer = (
        tax.add("bus", "vehicle", name="Bus")
        .move("hound", "animal")
        .rename("cat", "Cat")
        .remove("car")
    )
    assert newer.labels == ["animal", "dog", "cat", "puppy", "vehicle", "horse", "hound", "bus"]
    assert str(tax.diff(newer)).splitlines() == [
        'added "bus"',
        'removed "car"',
        'renamed "cat" from "cat" to "Cat"',
        'moved "hound" from "dog" to "animal"',
    ]
    assert not tax.diff(tax)
    assert tax.extend([("cat", "lion"), ("lion", "cub")]).ancestors("cub") == [
        "lion",
        "cat",
        "animal",
    ]


def test_no_edit_makes_a_cycle_or_a_stray_parent(tax):
    with pytest.raises(ValueError, match="cycle"):
        tax.move("animal", "puppy")
    with pytest.raises(ValueError, match="cycle"):
        tax.extend([("puppy", "animal")])
    with pytest.raises(ValueError, match='Did you mean "animal"'):
        tax.extend([("aniaml", "cow")])
    with pytest.raises(ValueError, match="already"):
        tax.add("dog")


def test_the_printed_tree():
    tax = Taxonomy(
        ["1", "2", "3", "4"],
        [("1", "2"), ("2", "3"), ("1", "4"), ("4", "2")],
        ["a", "b", "3", "d\n"],
    )
    assert tax.tree() == "a [1]\n├── b [2]\n│   └── 3\n└── d\\n [4]\n    └── b [2] ..."
    assert tax.tree(levels=1) == "a [1] ..."


@given(taxonomies())
def test_other_libraries_graphs_come_back_equal(tax):
    assert Taxonomy.from_networkx(tax.to_networkx()) == tax == Taxonomy.from_data(tax.to_data())


@pytest.mark.parametrize("suffix", ["json", "yaml", "csv", "tsv"])
@given(data=st.data())
def test_what_is_written_reads_back_equal(tmp_path_factory, suffix, data):
    tax = data.draw(taxonomies(labels=TEXT.map(str.strip) if suffix.endswith("sv") else TEXT))
    tax = tax.rename(tax.labels[0], "a name")
    tax.write(path := tmp_path_factory.getbasetemp() / f"t.{suffix}")
    assert Taxonomy.read(path) == tax


@pytest.mark.filterwarnings("ignore:.*flat list")
@given(taxonomies(most_parents=1, multi_parent=["all"]))
def test_trees_are_written_as_paths(tmp_path_factory, tax):
    tax.write(path := tmp_path_factory.getbasetemp() / "t.txt")
    assert Taxonomy.read(path) == tax


def test_a_format_that_would_lose_something_is_refused(tax, write):
    path = write("t.txt", "old")
    with pytest.raises(ValueError, match=r"Write \.json"):
        tax.write(path)
    assert path.read_text() == "old"


def test_a_spreadsheet_runs_no_label(tmp_path):
    Taxonomy(["=1+1", "@a"], [("=1+1", "@a")]).write(tmp_path / "t.csv")
    cells = [
        cell for row in csv.reader((tmp_path / "t.csv").read_text().splitlines()) for cell in row
    ]
    assert not any(cell.startswith(("=", "@")) for cell in cells)


def test_a_stored_file_of_version_1():
    expected = Taxonomy(["a", "b", "c"], [("a", "c"), ("b", "c")], ["A", "B", "C"], "any")
    tax = Taxonomy.read(Path(__file__).with_name("taxonomy-v1.json"))
    assert (tax, tax.descriptions) == (expected, ["", "", ""])


@given(taxonomies(multi_parent=["all"]), st.integers(0, 99))
def test_coherent_logits_and_gradients_equal_the_dense_form(tax, seed):
    logits = torch.randn(2, 3, len(tax), generator=torch.manual_seed(seed), requires_grad=True)
    is_below = tax.encode(tax.labels).T.bool()
    ours, dense = tax.coherent(logits), logits.unsqueeze(-2).where(is_below, -torch.inf).amax(-1)
    torch.testing.assert_close(ours, dense)
    torch.testing.assert_close(
        *(torch.autograd.grad(x.square().sum(), logits) for x in (ours, dense))
    )


def test_descriptions_stay_with_their_labels(tmp_path):
    texts = {"dog": 'It barks; "woof", it says', "car": "=It drives"}
    tax = Taxonomy.from_dict({"animal": ["cat", "dog"], "vehicle": ["car"]}, descriptions=texts)
    tax = tax.remove("cat").move("car", []).rename("dog", "Dog").add("bus", description="Long")
    tax = tax.extend([("dog", "pug")], descriptions={"pug": "Flat"})
    expected = ["", texts["dog"], "", texts["car"], "Long", "Flat"]
    copies = [tax, Taxonomy(*tax.parts()), Taxonomy.from_networkx(tax.to_networkx())]
    copies.append(Taxonomy.from_data(tax.to_data()))
    for suffix in ("json", "yaml", "csv", "tsv"):
        tax.write(tmp_path / f"t.{suffix}")
        copies.append(Taxonomy.read(tmp_path / f"t.{suffix}"))
    assert [copy.descriptions for copy in copies] == [expected] * 8
    assert tax.subtree("dog").descriptions == [texts["dog"], "Flat"]
    with pytest.warns(UserWarning, match="no descriptions"):
        tax.write(tmp_path / "t.txt")
    with pytest.raises(ValueError, match="2 labels need as many descriptions"):
        Taxonomy(["a", "b"], descriptions=["one"])


def test_descriptions_from_a_second_file(write):
    path = write("d.csv", 'term,source,definition\ndog,us,"It barks, loudly"\n')
    tax = Taxonomy.from_edges([("animal", "dog")], descriptions=path)
    assert tax.descriptions == ["", "It barks, loudly"]
