import gzip

import networkx as nx
import pytest

from torch_onto import Taxonomy, label_features


@pytest.fixture
def read(shared):
    return lambda name, **options: Taxonomy.read(shared / "data" / name, **options)


@pytest.mark.parametrize(
    ("name", "labels", "roots", "edge"),
    [
        ("taxonomies/cifar.parent-child.txt", 163, 1, ("100", "53")),
        ("taxonomies/pato.obo", 1887, 1, ("PATO:0001633", "PATO:0001916")),
        ("taxonomies/physh.ttl", 3847, 464, ("Hearing", "Sound source perception")),
        ("taxonomies/rcv1.taxonomy", 104, 1, ("C15", "C151")),
        ("taxonomies/wos.taxonomy", 142, 1, ("CS", "Computer vision")),
        ("taxonomies/taxonomy-with-ids.en-US.txt", 5595, 21, ("1", "3237")),
        ("hypernymy/food.taxo", 1556, 1, ("breakfast cereal", "chocos")),
        ("hypernymy/science.taxo", 452, 1, ("science", "life science")),
        ("hypernymy/WN_plants.taxo", 526, 1, ("vine", "kudzu")),
        ("hypernymy/WN_vehicles.taxo", 113, 1, ("boat", "barge")),
        ("hypernymy/animals.tsv", 553, 1, ("mammal", "aardvark")),
        ("hmc/Diatoms_train.arff.gz", 398, 85, ("000", "000/00")),
        ("hmc/Enron_corr_test.arff.gz", 56, 3, ("1/1", "1/1/6")),
        ("hmc/ImCLEF07A_Test.arff.gz", 96, 8, ("4/6", "4/6/2")),
        ("hmc/cellcycle_FUN.test.arff.gz", 499, 18, ("01", "01/01")),
        ("hmc/cellcycle_GO.test.arff.gz", 4126, 1, ("GO0003674", "GO0003774")),
    ],
)
def test_size_roots_and_direction(read, name, labels, roots, edge):
    tax = read(name)
    assert (len(tax), len(tax.roots), tax.multi_parent) == (labels, roots, "all")
    assert tax.labels[tax.index(edge[0])] in tax.parents(edge[1])


@pytest.mark.parametrize(
    "name",
    [
        "hypernymy/BLESS.txt",
        "hypernymy/entailment.tsv",
        "sonyc-ust/coarse-predictions.csv",
        "texts/wikivitals/validation.jsonl.gz",
    ],
)
def test_a_file_of_samples_is_no_taxonomy(read, name):
    with pytest.raises(ValueError, match="Nothing shows how to read"):
        read(name)


def test_imagenet_equals_networkx(read, shared):
    tax = read("taxonomies/imagenet-is-a.txt.gz")
    with gzip.open(shared / "data/taxonomies/imagenet-is-a.txt.gz") as file:
        graph = nx.read_edgelist(file, create_using=nx.DiGraph)
    assert set(tax.edges) == set(graph.edges)
    assert len(tax.roots) == 12


def test_audioset_means_one_of_several_parents(read):
    tax = read("audioset/ontology.json")
    assert (len(tax), sum(len(tax.parents(label)) > 1 for label in tax)) == (632, 38)
    assert tax.descriptions[0].startswith("Sounds produced by the human body")
    parents = list(map(tax.index, tax.parents("Hiss")))
    assert tax.encode([["Hiss"]])[0, parents].unique().tolist() == [-1]
    strict = read("audioset/ontology.json", multi_parent="all")
    assert strict.encode([["Hiss"]])[0, parents].unique().tolist() == [1]


def test_inaturalist_nodes_are_known_by_their_paths(read):
    tax = read("taxonomies/inaturalist-categories.json.gz")
    assert tax.names.count("Prunella") == 2
    assert "NA" not in tax.names
    assert len(tax.leaves) == 8142
    above = ["Acmaea", "Acmaeidae", "Gastropoda", "Mollusca", "Animalia"]
    assert (tax.name("4684"), tax.ancestors("4684")) == ("Acmaea mitra", above)


def test_pizza_has_fragments_for_ids(read):
    tax = read("taxonomies/pizza.owl")
    assert tax.ancestors("American")[:2] == ["NamedPizza", "Pizza"]
    assert tax.parents("CheeseyPizza") == ["Pizza"]  # It is named inside an intersection.
    assert all(label.isalnum() for label in tax)
    assert read("taxonomies/pizza.owl", language="pt").name("American") == "Americana"


def test_open_images_parts_are_not_kinds(read):
    tax = read("taxonomies/bbox_labels_600_hierarchy.json")
    person, human_eye = "/m/01g317", "/m/014sv8"
    assert len(tax) == 602
    assert person not in tax.ancestors(human_eye)


def test_iab_follows_the_parent_column_and_says_so(read):
    with pytest.warns(UserWarning, match=r'disagree for "376", "497"\.'):
        tax = read("taxonomies/Content Taxonomy 3.1.tsv")
    assert (tax.parents("497"), tax.name("497")) == (["483"], "Horse Racing")


def test_go_slim_keeps_terms_without_edges(read):
    tax = read("taxonomies/goslim_generic.obo")
    assert (len(tax), len({*tax.roots} & {*tax.leaves})) == (141, 100)


def test_naics_by_prefix_on_request(read):
    with pytest.raises(ValueError, match='format="codes"'):
        read("taxonomies/2022_NAICS_Structure.xlsx")
    tax = read("taxonomies/2022_NAICS_Structure.xlsx", format="codes")
    assert (len(tax.roots), tax.ancestors("3211")) == (20, ["321", "31-33"])
    assert tax.name("111") == "Crop Production"


@pytest.mark.parametrize(
    "name",
    [
        "imagenet-is-a.txt.gz",
        "cifar.parent-child.txt",
        "rcv1.taxonomy",
        "bbox_labels_600_hierarchy.json",
    ],
)
def test_codes_are_not_embedded_as_words(read, name):
    class Encoder:
        def encode(self, texts):
            self.texts = texts
            return [[1.0, 2.0]] * len(texts)

    names, encoder = read(f"taxonomies/{name}").names[:200], Encoder()
    with pytest.warns(UserWarning, match="No word is known"):
        label_features(names, encoder)
    assert set(encoder.texts) <= {"?", "Root"}


def test_a_wordnet_subtree(shared):
    tax = Taxonomy.from_wordnet("dog.n.01", shared / "data/nltk_data")
    assert [tax.labels[root] for root in tax.roots] == ["dog.n.01"]
    assert tax.ancestors("beagle") == ["hound.n.01", "hunting_dog.n.01", "dog.n.01"]
