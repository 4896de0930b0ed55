import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from strategies import taxonomies
from torch.testing import assert_close

from torch_onto import OntologyHead, Taxonomy, refine_new_labels, update_head
from torch_onto.metrics import average_precision


@given(st.data(), taxonomies(), st.booleans(), st.booleans(), st.sampled_from([1, 2, 7, 64]))
def test_adding_labels_leaves_the_old_logits_exactly(data, tax, multi_label, named, batch):
    y = data.draw(st.lists(st.sampled_from(tax.labels), min_size=1, max_size=9))
    head, h = OntologyHead(96, tax, y=y, multi_label=multi_label).eval(), torch.randn(batch, 96)
    for month in range(2):
        before, newer = head(h), head.taxonomy
        for number in range(data.draw(st.integers(1, 9))):
            newer = newer.add(f"new {month} {number}", data.draw(st.sampled_from(newer.labels)))
        head = update_head(head, newer, torch.randn(len(newer), 5) if named else None).head
        assert torch.equal(head(h)[:, : before.size(1)], before)
        assert head.probabilities(head(h)).isfinite().all()


@pytest.mark.parametrize("named", [True, False])
def test_so_does_a_new_level_above_or_between_them(tax, named):
    head, h = OntologyHead(6, tax, y=["puppy", "cat", "car"], pooling=4).eval(), torch.randn(3, 6)
    newer = tax.add("pet", "animal").move("dog", "pet").add("thing").move("vehicle", "thing")
    newer = newer.add("breed", "dog").move("hound", "breed")
    updated = update_head(head, newer, torch.randn(11, 4) if named else None).head
    assert torch.equal(updated(h)[:, :8], head(h))


def test_labels_are_matched_by_id_and_the_difference_is_reported(tax, device):
    head = OntologyHead(6, tax, x=torch.randn(8, 3)).to(device)
    edited = tax.remove("hound").rename("cat", "Cat").move("puppy", "animal").add("bus", "vehicle")
    newer = Taxonomy(edited.labels[::-1], edited.edges, edited.names[::-1])
    updated, difference = update_head(head, newer)
    assert (difference.added, difference.removed) == (["bus"], ["hound"])
    assert (list(difference.renamed), list(difference.moved)) == (["cat"], ["puppy"])
    h, kept = torch.randn(3, 6, device=device), newer.labels[1:]
    assert torch.equal(updated(h)[:, 1:], head(h)[:, tax.indices(kept)])
    assert head.taxonomy == tax


@pytest.mark.parametrize("multi_label", [True, False])
def test_names_score_new_labels_and_examples_refine_them(multi_label):
    tax = Taxonomy.from_dict({f"p{p}": [f"c{p}{c}" for c in range(5)] for p in range(6)})
    new, x = [f"c{p}{c}" for p in range(6) for c in (0, 1)], torch.randn(len(tax), 48)
    old, labels = tax.remove(new), [tax.labels[leaf] for leaf in tax.leaves] * 12
    y = tax.encode(labels)
    h = (y @ x + 2 * torch.randn(len(y), 48)) / 2
    seen = [label in old for label in labels]
    head = OntologyHead(48, old, multi_label=multi_label)
    head.set_counts([label for label in labels if label in old])
    optimizer = torch.optim.AdamW(head.parameters(), 0.02)
    for _ in range(60):
        optimizer.zero_grad()
        head.loss(head(h[seen]), y[seen][:, tax.indices(old.labels)]).backward()
        optimizer.step()

    def precision(head):
        scores, columns = head.eval().probabilities(head(h[180:])), tax.indices(new)
        return average_precision(scores[:, columns], y[180:, columns]).macro

    unnamed, named = (update_head(head, tax, features).head for features in (None, x))
    from_parents, before = precision(unnamed), unnamed(h)[:, tax.indices(old.labels)]
    assert precision(named) > 1.5 * from_parents
    shown = [row for row in range(150) if not seen[row]]
    refine_new_labels(unnamed, h[shown], y[shown])
    assert precision(unnamed) > 1.5 * from_parents
    assert_close(unnamed(h)[:, tax.indices(old.labels)], before, atol=0, rtol=0)


@pytest.mark.parametrize("multi_label", [True, False])
def test_a_head_on_a_device_takes_features_and_examples_from_the_cpu(tax, device, multi_label):
    head = OntologyHead(6, tax, y=["cat", "car"], multi_label=multi_label).eval()
    newer, x, h = tax.add("bus", "vehicle"), torch.randn(9, 6), torch.randn(3, 6)
    found = []
    for place in ("cpu", device):
        updated = update_head(head.to(place), newer, x).head
        before = updated(h.to(place))
        refine_new_labels(updated, h.double(), ["bus", "bus", "car"])
        found.append(updated(h.to(place)).cpu())
        assert (found[-1][:2, -1] > before[:2, -1].cpu()).all()
    assert_close(*found, atol=0.05, rtol=0.05)


def test_a_new_label_follows_its_parent_without_shrinkage_too(tax):
    head, h = OntologyHead(6, tax, y=["cat", "car"], pooling=0).eval(), torch.randn(20, 6)
    logits = update_head(head, tax.add("bus", "vehicle")).head(h)
    assert torch.equal(logits[:, :8], head(h))
    assert logits[:, [8, tax.index("vehicle")]].T.corrcoef()[0, 1] > 0.9


def test_bad_input(tax):
    with pytest.raises(ValueError, match="without learned transfers"):
        update_head(OntologyHead(6, tax, transfer=True), tax)
    with pytest.raises(ValueError, match="none of the head's labels"):
        update_head(OntologyHead(6, tax), Taxonomy(["other"]))
    with pytest.raises(ValueError, match="no new labels"):
        refine_new_labels(OntologyHead(6, tax), torch.randn(1, 6), ["cat"])


def test_examples_correct_a_guess_that_is_all_but_sure():
    old = Taxonomy.from_dict({"vehicle": ["car"]})
    head = OntologyHead(2, old, y=["car"] * 9)
    head.scorer.own.weight.detach().fill_(200)
    head, h = update_head(head.eval(), old.add("bus", "vehicle")).head, torch.eye(2)
    refine_new_labels(head, h, ["car", "bus"])
    assert (head(h)[:, -1] > 0).tolist() == [False, True]
