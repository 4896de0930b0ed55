import gzip
import re
import sys

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from wordfreq import word_frequency

from torch_onto import DynamicWeightingEmbedding, Taxonomy, label_features
from torch_onto.hypernymy import skip_gram
from torch_onto.text import label_words
from torch_onto.text.vectors import WordVectors


@pytest.fixture
def vectors():
    words = ["car", "horn", "dog", "of", "large", "Paris"]
    table = np.random.default_rng(0).normal(size=(len(words), 4))
    return WordVectors.from_words(words, table.astype(np.float32))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("car_horn", "car horn"),
        ("hoe-ram", "hoe ram"),
        ("car_(sedan)", "car sedan"),
        ("PottedPlant", "potted plant"),
        ("DVDPlayer", "dvd player"),
        ("DVDs", "dvds"),
        ("1-1_small-sounding-engine", "small sounding engine"),
        ("1-X_engine", "engine"),
        ("8_dog", "dog"),
        ("Dog", "dog"),
        ("Música", "música"),
        ("3d printer", "3d printer"),
        ("4-wheel drive", "4 wheel drive"),
        ("n02084071 dog", "dog"),
        *[(code, "") for code in ("n02084071", "GO:0008150", "/m/0bt9lr", "C151", "42", "31-33")],
    ],
)
def test_words(name, words):
    assert label_words(name) == words.split()


def test_the_plain_mean_in_any_letter_case(vectors):
    expected = np.vstack([vectors[["car", "horn"]].mean(0), vectors[["dog", "Paris"]]])
    assert_close(label_features(["car_horn", "Dog", "paris"], vectors), torch.tensor(expected))


def test_frequent_words_weigh_less(vectors):
    weights = [1e-3 / (1e-3 + word_frequency(word, "en")) for word in ("horn", "of")]
    expected = np.average(vectors[["horn", "of"]], axis=0, weights=weights)
    found = label_features(["horn of"], vectors, weighting="frequency")
    np.testing.assert_allclose(found[0], expected, rtol=1e-5)


def test_unknown_names_are_reported_distinct_and_repeatable(vectors):
    names = ["dog", "jackhammer", "chainsaw", "chainsaw"]
    with pytest.warns(UserWarning, match='No word is known in "jackhammer", "chainsaw"'):
        x, alone = label_features(names, vectors), label_features(names[:3], vectors)
    assert len(x.unique(dim=0)) == 4
    assert x.norm(dim=1).min() > 0
    assert_close(x[:3], alone)


def test_losing_a_word_never_makes_two_labels_alike(vectors):
    with pytest.warns(UserWarning, match=r"large saw \(without saw\)"):
        x = label_features(["large", "large saw", "large crowd", "dog whine"], vectors)
    assert len(x.unique(dim=0)) == 4
    np.testing.assert_allclose(x[[0, 3]], vectors[["large", "dog"]])


@pytest.mark.gensim
@pytest.mark.parametrize(
    "name",
    ["glove.txt", "w2v.txt", "ft.vec", "v.bin", "v.bin.gz", "v.vec.gz", "v.txt.bz2", "v.txt.xz"],
)
def test_each_file_that_gensim_writes(vectors, tmp_path, name):
    from gensim.models import KeyedVectors

    path, keyed = tmp_path / name, KeyedVectors(vectors.vector_size)
    keyed.add_vectors(list(vectors.key_to_index), vectors.vectors)
    keyed.save_word2vec_format(str(path), binary="bin" in name, write_header="glove" not in name)
    names = ["car horn", "paris"]
    assert_close(label_features(names, path), label_features(names, vectors))
    assert_close(label_features(names, keyed), label_features(names, vectors))


def test_what_is_gensims_says_so_without_it(monkeypatch, write):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    for job in (
        lambda: label_features(["dog"], write("v.bin", "1 2")),
        lambda: skip_gram(write("a.txt", "A dog.")),
        DynamicWeightingEmbedding(2).to_keyed_vectors,
    ):
        with pytest.raises(ImportError, match=r"no build for Python 3\.14.*under Python 3\.13"):
            job()


@pytest.mark.parametrize(
    "text",
    ["\ufeffcat 0 0\r\n\r\ndog 1 2 \r\n", "cat 0 0\ndog house 5 5\ndog 1 2\ndog 3 4"],
    ids=["saved on Windows", "words with spaces, and repeats"],
)
def test_untidy_text_files(write, text):
    assert label_features(["dog"], write("v.txt", text)).tolist() == [[1, 2]]


def test_bad_sources(write, tmp_path):
    with pytest.raises(ValueError, match="pickle"):
        label_features(["dog"], write("v.kv", "anything"))
    with pytest.raises(ValueError, match="line 2"):
        label_features(["dog"], write("v.txt", "cat 1 2\ndog 1\n"))
    with pytest.raises(ValueError, match="promises 3 vectors, but it holds 2"):
        label_features(["dog"], write("v.vec", "3 2\ncat 1 2\ndog 1 3\n"))
    (tmp_path / "v.txt.gz").write_bytes(gzip.compress(b"cat 1 2\n" * 1000)[:-12])
    with pytest.raises(ValueError, match="cut short"):
        label_features(["dog"], tmp_path / "v.txt.gz")
    with pytest.raises(FileNotFoundError, match="does not exist"):
        label_features(["dog"], "vectors/glove.6B.300d.txt")


def test_real_glove_vectors(shared):
    glove = shared / "data/vectors/glove.6B.50d.subset.txt.gz"
    line = re.search("(?m)^dog (.*)", gzip.decompress(glove.read_bytes()).decode())[1]
    np.testing.assert_allclose(label_features(["Dog"], glove)[0], np.array(line.split(), "f4"))


@pytest.mark.gensim
def test_real_binary_vectors_on_the_dcase_labels(shared):
    tax = Taxonomy.read(shared / "data/sonyc-ust/dcase-ust-taxonomy.yaml")
    with pytest.warns(UserWarning, match="known") as caught:
        x = label_features(tax, shared / "data/vectors/word2vec.300d.subset.bin")
    assert '"jackhammer"' in str(caught[0].message)
    assert len(x.unique(dim=0)) == len(set(tax.names))


def test_a_sentence_encoder_by_name():
    pytest.importorskip("sentence_transformers")
    names = ["dog_bark", "PuppyWhining", "jackhammer", "n02084071"]
    try:
        with pytest.warns(UserWarning, match='"n02084071"'):
            x = label_features(names, "sentence-transformers/all-MiniLM-L6-v2")
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
    assert x.shape == (4, 384)
    assert x[0] @ x[1] > x[0] @ x[2]
