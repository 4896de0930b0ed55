import bz2
import gzip
import html
import json
import lzma
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from torch_onto.io import prose
from torch_onto.text import Corpus, Triples, extract_triples
from torch_onto.text.cooccurrence import _ppmi
from torch_onto.text.tagging import NounTagger
from torch_onto.text.terms import TOKEN, tokenize

PAIRS = [
    ("animal", "dog"),
    ("Birds_of_prey", "Golden Eagle"),
    ("rodent", "mouse"),
    ("publication", "book"),
]
PARAGRAPHS = [
    "Animals such as dogs are friendly. Dr. Lee's dog is a type of animal.",
    "The golden-eagle is a large bird of prey. Cats & owls eat mice and other rodents.",
    "We saw a dog. An animal ran by.",
]
EXPECTED = [
    ("animal", "dog", ("such", "as")),
    ("animal", "dog", ("is", "a", "type", "of")),
    ("birds of prey", "golden eagle", ("is", "a", "large")),
    ("rodent", "mouse", ("and", "other")),
]
PLAIN = "\n".join(PARAGRAPHS)
LINKED = PLAIN.replace("dogs", '<a href="dog%20breed">dogs</a>').replace(
    "owls", '<a href="">owl</a>s'
)
FORMS = {
    "plain": PLAIN,
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n\r\n"),
    "wrapped": PLAIN.replace(" such", "\nsuch").replace(" and", "\n  and"),
    "doc": f'<doc id="1" title="Dog and animal">\n{PLAIN.replace("&", "&amp;")}\n</doc>\n',
    "links": f"<doc id='1'>\n{LINKED}\n</doc>\n",
    "escaped links": f"<doc id='1'>\n{html.escape(LINKED, quote=False)}\n</doc>\n",
    "json links": json.dumps({"text": html.escape(LINKED)}),
    "json": "\n"
    + "".join(json.dumps({"title": "Dog, animal", "text": t}) + "\n" for t in ["", *PARAGRAPHS]),
}


def extract(path, pairs=PAIRS, **options):
    return list(extract_triples(path, pairs, **{"tagger": None, "progress": False} | options))


@pytest.mark.parametrize("packing", [None, gzip, bz2, lzma])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_text_gives_the_same_triples(tmp_path, form, packing):
    suffix = {None: "", gzip: ".gz", bz2: ".bz2", lzma: ".xz"}[packing]
    (tmp_path / "AA").mkdir()
    (tmp_path / ".hidden").write_text(PLAIN)
    content = FORMS[form].encode()
    (tmp_path / f"AA/wiki_00{suffix}").write_bytes(
        packing.compress(content) if packing else content
    )
    assert extract(tmp_path) == EXPECTED
    assert list(Corpus(tmp_path))[3][:3] == ["cats", "owls", "eat"]


@pytest.mark.parametrize(
    ("singular", "plural"),
    [
        ("berry", "berries"),
        ("fox", "foxes"),
        ("wolf", "wolves"),
        ("child", "children"),
        ("fungus", "fungi"),
        ("ox", "oxen"),
        ("fireman", "firemen"),
        ("bacterium", "bacteria"),
    ],
)
def test_either_number_matches(write, singular, plural):
    for in_pairs, in_text in [(singular, plural), (plural, singular)]:
        assert extract(write("t.txt", f"{in_text} things"), [("thing", in_pairs)]) == [
            ("thing", in_pairs, ())
        ]


def test_the_longest_term_wins_and_none_spans_a_comma(write):
    pairs = [("food", "hot dog"), ("animal", "dog")]
    text = "No animal is in a hot dog, a food.\nWhen it is hot, dogs like food and animals do."
    assert [triple[:2] for triple in extract(write("t.txt", text), pairs)] == pairs


def test_the_tagger_keeps_only_noun_phrases(write, tagger):
    rejected = [
        "supporters book tickets for his new publication",
        "Many supporters book tickets for the premiere of his new publication.",
        "They will book it for the publication.",
        "No animal wants dog food.",
    ]
    path = write("t.txt", "\n\n".join([*rejected, PLAIN, "A book is a publication."]))
    assert len(extract(path)) == len(EXPECTED) + 5
    assert extract(path, tagger=tagger) == [*EXPECTED, ("publication", "book", ("is", "a"))]


def test_the_tags_are_those_of_the_full_pipeline(shared, tagger):
    import spacy

    sentences = next(Corpus(shared / "data/wikipedia/english").blocks()).split("\n")[:20]
    pipelines = NounTagger(tagger).nlp, spacy.load(tagger)
    ours, full = ([token.tag_ for doc in nlp.pipe(sentences) for token in doc] for nlp in pipelines)
    assert len(full) > 500
    assert ours == full


def test_two_processes_give_what_one_does(write, monkeypatch):
    monkeypatch.setattr(prose, "BLOCK_CHARACTERS", 300)
    path = write("t.txt", f"{PLAIN}\n" * 50)
    assert extract(path, workers=2) == EXPECTED * 50
    assert extract(path, [("rodent", "mouse")], workers=2) == EXPECTED[3:] * 50


def test_a_damaged_file_stops_the_workers_with_its_name(write, monkeypatch):
    monkeypatch.setattr(prose, "BLOCK_CHARACTERS", 300)
    with pytest.raises(ValueError, match=r"b\.gz is cut short"):
        extract([write("a.txt", f"{PLAIN}\n" * 100), write("b.gz", "text")], workers=2)


def test_no_letter_changes_the_number_of_tokens_in_lower_case():
    text = " ".join(f"a{chr(code)}b" for code in range(0x20000))
    assert len(tokenize(text)) == len(TOKEN.findall(text))


def test_text_without_line_ends_or_full_stops_is_read_in_pieces(write, monkeypatch):
    monkeypatch.setattr(prose, "MAX_LINE_CHARACTERS", 100_000)
    path = write("t.txt", ("dog animal " + "a " * 100) * 10_000)
    assert max(map(len, Corpus(path).blocks())) <= 3 * prose.BLOCK_CHARACTERS
    assert 9_900 < len(extract(path)) <= 10_000


def test_faults_name_the_file(tmp_path, write):
    (tmp_path / "cut.xz").write_bytes(lzma.compress(PLAIN.encode())[:-20])
    (tmp_path / "latin.txt").write_bytes("café".encode("latin-1"))
    write("records.json", '{"text": "a"}\n{"body": "b"}\n')
    for name, message in [
        ("cut.xz", "cut short"),
        ("latin.txt", "not UTF-8"),
        ("records.json", "line 2"),
    ]:
        with pytest.raises(ValueError, match=f"{name}.*{message}"):
            extract(tmp_path / name)
    with pytest.raises(FileNotFoundError, match="absent"):
        extract(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match="spacy download no_such_model"):
        extract(write("t.txt", PLAIN), tagger="no_such_model")


WORDS = st.text(max_size=3)


@given(st.lists(st.tuples(WORDS, WORDS, st.lists(WORDS, max_size=4).map(tuple))), st.randoms())
def test_triples_survive_storing_and_selecting(tmp_path_factory, rows, random):
    path = tmp_path_factory.getbasetemp() / "triples.safetensors"
    Triples.from_words(rows).save(path)
    triples = Triples.load(path)
    order = np.array(random.sample(range(len(rows)), len(rows) // 2), dtype=int)
    assert list(triples) == rows
    assert list(triples[order]) == [rows[row] for row in order]
    assert set(triples.pairs) == {row[:2] for row in rows}


def test_known_pairs_and_word_vectors_survive_storing(write, tmp_path):
    triples = extract_triples(write("t.txt", f"{PLAIN}\n" * 5), PAIRS, tagger=None, progress=False)
    triples.save(tmp_path / "t.safetensors")
    again = Triples.load(tmp_path / "t.safetensors")
    assert len(again.known) == len(PAIRS)
    np.testing.assert_equal([again.known, *again.words], [triples.known, *triples.words])
    counts = dict(zip(np.array(again.vocabulary)[again.words.ids], again.words.counts, strict=True))
    assert (counts["dog"], counts["birds of prey"]) == (15, 5)


def test_what_is_held_out_is_not_trained_on(write):
    triples = extract_triples(write("t.txt", f"{PLAIN}\n" * 5), PAIRS, tagger=None, progress=False)
    without_dogs = triples[triples.hyponym != triples.vocabulary.index("dog")]
    for rest in (triples.only(PAIRS[1:]), triples.without_terms(["Dogs"]), without_dogs):
        assert ("rodent", "mouse") in rest.balanced().pairs
        assert ("animal", "dog") not in rest.balanced().pairs
    rows = list(triples.balanced(3))
    assert Counter(row[1] for row in rows) == {"dog": 4, "golden eagle": 4, "mouse": 4, "book": 1}
    assert sum(not row[2] for row in rows) == len(PAIRS)


def test_mutual_information_is_the_formulas():
    text = np.random.default_rng(0).integers(6, size=200)
    counts = np.zeros((6, 6))
    np.add.at(counts, (text[2:], text[:-2]), 1)
    contexts = counts.sum(0) ** 0.75
    ratio = counts / counts.sum(1, keepdims=True) / (contexts / contexts.sum())
    np.testing.assert_allclose(_ppmi(text, [-2], 6, 6).toarray(), np.log(ratio.clip(1)), atol=1e-5)


def test_a_stored_file_of_version_1(write):
    assert list(Triples.load(Path(__file__).with_name("triples-v1.safetensors"))) == EXPECTED
    with pytest.raises(ValueError, match="not a triples file"):
        Triples.load(write("t.safetensors", "text"))
