import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from torch_onto import DynamicWeightingEmbedding, GCNLabelHead, LabelGraph, Taxonomy, label_features
from torch_onto.nn.embedding.fused_descent import descend
from torch_onto.nn.embedding.row_adagrad import INITIAL_SQUARES, RowAdagrad
from torch_onto.text import Triples, extract_triples

IDS = st.integers(0, 6)
ROWS = st.lists(st.tuples(IDS, IDS, st.lists(IDS, max_size=5)), min_size=1, max_size=6)


def random_model(size=7, **options):
    model = DynamicWeightingEmbedding(size, 4, **options).double()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter)
    return model


def as_batch(rows):
    hypernyms, hyponyms, contexts = zip(*rows, strict=True)
    flat = [word for context in contexts for word in context]
    ptr = np.cumsum([0, *map(len, contexts)])
    return [torch.tensor(ids, dtype=torch.long) for ids in (hypernyms, hyponyms, flat, ptr)]


def kinds(classes=30, repeats=40):
    rng = np.random.default_rng(0)
    rows = [(f"kind {n % classes}", f"term {n}") for n in range(3 * classes)] * repeats
    return Triples.from_words(
        (*row, map(str, rng.integers(9, size=rng.integers(4)))) for row in rows
    )


@given(ROWS, st.booleans(), st.booleans())
def test_equations_1_to_4_and_their_gradients(rows, sparse, dynamic):
    model, batch = random_model(sparse=sparse, dynamic=dynamic), as_batch(rows)
    v = model()
    h = torch.stack(
        [(len(c) * v[y] + v[c].sum(0)) / (2 * len(c)) if c else v[y] for _, y, c in rows]
    )
    if not dynamic:
        h = torch.stack([v[[y, *c]].mean(0) for _, y, c in rows])
    scores = (h @ model.output_weight.T).exp()
    objective = (scores[range(len(rows)), batch[0]] / scores.sum(1)).log().mean()
    torch.testing.assert_close(model.hidden(*batch[1:]), h)
    expected = torch.autograd.grad(-objective, list(model.parameters()))
    # With every term a sure negative, the sampled softmax is the full one.
    everyone = torch.arange(7).expand(len(rows), 7)
    for sampled in [(), (everyone, torch.where(everyone == batch[0][:, None], torch.inf, 0))]:
        loss = model.loss(*batch, *sampled)
        torch.testing.assert_close(loss, -objective)
        found = torch.autograd.grad(loss, list(model.parameters()))
        torch.testing.assert_close([grad.to_dense() for grad in found], list(expected))


@pytest.mark.parametrize("negatives", [4, 16])
def test_the_sampled_denominator_is_unbiased(negatives):
    rows = [(f"h{n}", "xy"[n % 2], []) for n in range(12) for _ in range(2 ** (n // 2))]
    triples = Triples.from_words([("h0", "x", [])] * 20_000 + rows * 200)
    model = random_model(len(triples.vocabulary))
    loader = model.loader(triples, batch_size=20_000, negatives=negatives, shuffle=False)
    hypernym, hyponym, _, _, drawn, log_chances = next(iter(loader))
    weights = (model.output_weight @ model()[hyponym[0]]).div(2).exp().detach()
    estimates = weights[hypernym] + (weights[drawn] / log_chances.exp()).sum(1)
    assert estimates.mean().item() == pytest.approx(
        weights[model.is_hypernym].sum().item(), rel=0.02
    )


@pytest.mark.parametrize("context", [[], [2], [2, 3, 4]])
@pytest.mark.parametrize("dynamic", [True, False])
def test_the_compiled_steps_equal_autograd(context, dynamic):
    model = random_model(sparse=True, dynamic=dynamic).float()
    tables = [parameter.detach().mul_(0.5).numpy().copy() for parameter in model.parameters()]
    squares = np.full((2, 7), INITIAL_SQUARES, dtype=np.float32)
    optimizer = RowAdagrad(model.parameters(), lr=0.3)
    drawn = [torch.tensor([[5, 0, 6]]), torch.tensor([[-0.5, torch.inf, 0.2]])]
    batch = [*as_batch([(0, 1, context)]), *drawn]
    for _ in range(3):
        optimizer.zero_grad()
        loss = model.loss(*batch)
        loss.backward()
        optimizer.step()
        fused = descend(*tables, squares, 0.3, dynamic, *(part.numpy() for part in batch))
        assert fused == pytest.approx(loss.item(), rel=1e-5)
    torch.testing.assert_close(list(map(torch.from_numpy, tables)), list(model.parameters()))


@pytest.mark.parametrize(
    ("negatives", "dtype"), [(8, torch.float32), (8, torch.float64), (None, torch.float32)]
)
def test_training_finds_each_terms_hypernym(negatives, dtype, device):
    triples = kinds()
    model = DynamicWeightingEmbedding(len(triples.vocabulary), 32).to(device, dtype)
    losses = model.fit(triples, negatives=negatives, progress=False)
    best = model.log_probabilities(model(torch.from_numpy(triples.hyponym).to(device))).argmax(1)
    assert losses[-1] < losses[0] / 4
    assert model.is_hypernym.nonzero()[best, 0].tolist() == triples.hypernym.tolist()


def test_scores_and_ranks_are_equation_3(device):
    triples = kinds(classes=4)
    model = DynamicWeightingEmbedding(len(triples.vocabulary), 16).to(device)
    model.fit(triples, progress=False)
    h = model()[triples.vocabulary.index("term 5")].detach()
    logs = model.log_probabilities(h).tolist()
    expected = {f"kind {n}": pytest.approx(log, abs=1e-4) for n, log in enumerate(logs)}
    ranked = model.hypernyms("Term_5", top=3)
    assert (next(iter(ranked)), len(ranked)) == ("kind 1", 3)
    assert all(np.log(chance) == expected[term] for term, chance in ranked.items())
    pairs = [*((term, "term 5") for term in expected), ("term 1", "term 5"), ("kind 1", "quetzal")]
    assert model.score(pairs).tolist() == [*expected.values(), -np.inf, -np.inf]
    with pytest.raises(ValueError, match='"quetzal" is in neither'):
        model.hypernyms("quetzal")


def test_a_phrase_without_a_vector_follows_its_last_word():
    triples = Triples.from_pairs([("animal", "dog"), ("tree", "oak")])
    model = DynamicWeightingEmbedding(4, 8)
    model.fit(triples, progress=False)
    oak, dog, both = model.embed(["oak", "Dogs", "big oak dog"])
    torch.testing.assert_close(both, (oak + 3 * dog) / 4)


def test_a_word_in_no_pair_is_placed_by_its_contexts(write, device):
    verbs = {"bird": ("fly", "sing", "nest"), "fish": ("swim", "dive", "spawn")}
    lines = [
        f"Many {kind}{n} {verb} often." for kind in verbs for n in range(9) for verb in verbs[kind]
    ]
    pairs = [(kind, f"{kind}{n}") for kind in verbs for n in range(1, 9)]
    triples = extract_triples(write("t.txt", "\n".join(lines * 3)), pairs, tagger=None)
    model = DynamicWeightingEmbedding(len(triples.vocabulary), 16).to(device)
    model.fit(triples, progress=False)
    assert len(triples) == 0
    assert all(model.hypernyms(f"{kind}0")[kind] > 0.8 for kind in verbs)


def test_the_papers_training_reads_only_the_triples():
    triples = replace(Triples.from_words([("a", "b", ["c"])]), known=np.array([[0, 1], [2, 1]]))
    model = DynamicWeightingEmbedding(3, 4)
    start = model().detach().clone()
    model.fit(triples, paper=True, progress=False)
    assert model.is_hypernym.tolist() == [True, False, False]
    assert model.trained_vectors()[0] == ["b", "c"]
    torch.testing.assert_close(model()[0].detach(), start[0])


def test_a_loop_of_ones_own_with_a_dense_optimizer():
    triples = kinds(repeats=4)
    model = DynamicWeightingEmbedding(len(triples.vocabulary), 16)
    optimizer, losses = torch.optim.Adam(model.parameters(), lr=0.05), []
    for batch in [*model.loader(triples)] * 3:
        optimizer.zero_grad()
        losses.append(model.loss(*batch))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 2


def test_the_loss_compiles_and_runs_under_autocast():
    model, batch = random_model().float(), as_batch([(0, 1, [2, 3]), (4, 5, [])])
    compiled = torch.compile(model.loss, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(*batch), model.loss(*batch))
    with torch.autocast("cpu"):
        assert model.loss(*batch).item() == pytest.approx(compiled(*batch).item(), rel=0.05)


def test_row_adagrad_is_adagrad_on_rows_of_one_number():
    tables = [torch.ones(5, 1, requires_grad=True) for _ in range(2)]
    optimizers = RowAdagrad(tables[:1], lr=0.3), torch.optim.Adagrad(tables[1:], lr=0.3)
    for table, optimizer, sparse in zip(tables, optimizers, (True, False), strict=True):
        for rows in ([0, 2], [2, 3], [2]):
            optimizer.zero_grad()
            torch.nn.functional.embedding(
                torch.tensor(rows), table, sparse=sparse
            ).square().sum().backward()
            optimizer.step()
    torch.testing.assert_close(*tables)


@pytest.mark.gensim
def test_the_vectors_serve_gensim(tmp_path):
    from gensim.models import KeyedVectors

    triples = kinds(classes=2)
    model = DynamicWeightingEmbedding(len(triples.vocabulary), 8)
    model.fit(triples, progress=False)
    model.to_keyed_vectors().save_word2vec_format(str(tmp_path / "v.txt"))
    vectors = KeyedVectors.load_word2vec_format(str(tmp_path / "v.txt"))
    own = model()[triples.vocabulary.index("term 1")].detach()
    np.testing.assert_allclose(vectors["term_1"], own)


def test_the_vectors_serve_a_label_head():
    triples = kinds(classes=2)
    model = DynamicWeightingEmbedding(len(triples.vocabulary), 8)
    model.fit(triples, progress=False)
    own = model()[triples.vocabulary.index("term 1")].detach()
    tax = Taxonomy.from_dict({"Term 1": ["term_2"]})
    x = label_features(tax.names, model)
    torch.testing.assert_close(x[0], own)
    assert GCNLabelHead(5, LabelGraph.from_taxonomy(tax), x)(torch.ones(3, 5)).shape == (3, 2)


def test_saving_and_a_stored_file_of_version_1(tmp_path):
    stored = DynamicWeightingEmbedding.load(Path(__file__).with_name("embedding-v1.safetensors"))
    assert (stored.vocabulary, stored().tolist()) == (["animal", "dog"], [[0, 1], [2, 3]])
    copy.deepcopy(stored).save(tmp_path / "e.safetensors")
    again = DynamicWeightingEmbedding.load(tmp_path / "e.safetensors")
    torch.testing.assert_close(again.state_dict(), stored.state_dict())
    assert again.trained_vectors()[0] == ["dog"]
    assert again.dynamic
    again.dynamic = False
    again.save(tmp_path / "e.safetensors")
    assert not DynamicWeightingEmbedding.load(tmp_path / "e.safetensors").dynamic


def test_other_triples_are_refused():
    model = DynamicWeightingEmbedding(2, 4)
    model.fit(Triples.from_words([("a", "b", [])]), progress=False)
    with pytest.raises(ValueError, match="another vocabulary"):
        model.fit(Triples.from_words([("b", "a", [])]))
    with pytest.raises(ValueError, match="damaged"):
        model.fit(Triples(["a", "b"], *map(np.array, ([0], [1], [2], [0, 1]))))
    with pytest.raises(ValueError, match="ptr of 2 entries"):
        model.hidden(torch.tensor([0]), torch.tensor([1]), torch.tensor([0]))
