import gzip
import json
import warnings

import networkx as nx
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from torch_onto import Taxonomy
from torch_onto.taxonomy.formats import LAYOUTS
from torch_onto.taxonomy.formats.parts import MAX_BYTES

EDGES = {
    ("animal", "dog"),
    ("animal", "cat"),
    ("dog", "toy dog"),
    ("vehicle", "car"),
    ("vehicle", "bus"),
}
TABLES = {
    "edges": "parent,child\nanimal,dog\nanimal,cat\ndog,toy dog\nvehicle,car\nvehicle,bus\n",
    "edges, child first": "Child,Parent\ndog,animal\ncat,animal\ntoy dog,dog\ncar,vehicle\nbus,vehicle\n",
    "edges, plain headings": "source,target\nanimal,dog\nanimal,cat\ndog,toy dog\nvehicle,car\nvehicle,bus\n",
    "edges with ids": "parent_id,parent_name,child_id,child_name\n1,animal,2,dog\n1,animal,3,cat\n2,dog,4,toy dog\n5,vehicle,6,car\n5,vehicle,7,bus\n",
    "records": "id,name,parent_id\n1,animal,\n2,dog,1\n3,cat,1\n4,toy dog,2\n5,vehicle,\n6,car,5\n7,bus,5\n",
    "records from a database": "ID,Title,ParentID\n1,animal,0\n2,dog,1.0\n3,cat,1.0\n4,toy dog,2.0\n5,vehicle,NULL\n6,car,5.0\n7,bus,5.0\n",
    "records with parents by name": "code,label,parent\na,animal,\nb,dog,Animal\nc,cat,animal\nd,toy dog,dog\ne,vehicle,\nf,car,vehicle\ng,bus,vehicle\n",
    "names and parents": "category,parent category\ndog,animal\ncat,animal\ntoy dog,dog\ncar,vehicle\nbus,vehicle\n",
    "lists of children": "name,children\nanimal,dog|cat\ndog,toy dog\nvehicle,car|bus\n",
    "levels": "Level 1,Level 2,Level 3\nanimal,dog,toy dog\nanimal,cat,\nvehicle,car,\nvehicle,bus,\n",
    "levels, merged cells": "category,subcategory,sub-subcategory\nanimal,dog,toy dog\n,cat,\nvehicle,car,\n,bus,\n",
    "levels, other headings": "Department,Group,Item\nanimal,dog,toy dog\nanimal,cat,\nvehicle,car,\nvehicle,bus,\n",
    "levels with codes": "Segment,Segment Name,Family,Family Name,Class,Class Name\n1,animal,11,dog,111,toy dog\n1,animal,12,cat,,\n2,vehicle,21,car,,\n2,vehicle,22,bus,,\n",
    "levels numbered apart": "l1_id,l1_name,l2_id,l2_name,l3_id,l3_name\n1,animal,1,dog,1,toy dog\n1,animal,2,cat,,\n2,vehicle,3,car,,\n2,vehicle,4,bus,,\n",
    "depths": "level,name\n1,animal\n2,dog\n3,toy dog\n2,cat\n1,vehicle\n2,car\n2,bus\n",
    "codes with descriptions": "Code,Parent,Description\n1,,animal\n2,1,dog\n3,1,cat\n4,2,toy dog\n5,,vehicle\n6,5,car\n7,5,bus\n",
    "weighted edges": "source,target,weight\nanimal,dog,1\nanimal,cat,2\ndog,toy dog,1\nvehicle,car,1\nvehicle,bus,1\n",
    "paths in a column": "id,path\n1,animal > dog > toy dog\n2,animal > cat\n3,vehicle > car\n4,vehicle > bus\n",
}
FILES = {f"{kind}.csv": text for kind, text in TABLES.items()} | {
    "edges.tsv": "dog\tanimal\ncat\tanimal\ntoy dog\tdog\ncar\tvehicle\nbus\tvehicle\n",
    "numbered.tsv": "0\tdog\tanimal\n1\tcat\tanimal\n2\ttoy dog\tdog\n3\tcar\tvehicle\n4\tbus\tvehicle\n",
    "records.tsv": "1\tanimal\t\n2\tdog\t1\n3\tcat\t1\n4\ttoy dog\t2\n5\tvehicle\t\n6\tcar\t5\n7\tbus\t5\n",
    "levels.csv": "animal\nanimal,dog\nanimal,dog,toy dog\nanimal,cat\nvehicle,car\nvehicle,bus\n",
    "children.txt": "animal\tdog\tcat\ndog\ttoy dog\nvehicle\tcar\tbus\n",
    "numbered levels.csv": "1,animal,,\n2,animal,dog,\n3,animal,dog,toy dog\n4,animal,cat,\n5,vehicle,car,\n6,vehicle,bus,\n",
    "relations.tsv": "".join(f"{child}\tis_a\t{parent}\n" for parent, child in sorted(EDGES)),
    "arrows.txt": "".join(f"{parent} -> {child}\n" for parent, child in sorted(EDGES)),
    "table.md": "| parent | child |\n| --- | --- |\n"
    + "".join(f"| {p} | {c} |\n" for p, c in sorted(EDGES)),
    "paths after ids.txt": "x/a  : animal > dog > toy dog\nx/bb : animal > cat\nx/c  : vehicle > car\nx/d  : vehicle > bus\n",
    "headings.md": "# animal\n## dog\n- toy dog\n## cat\n# vehicle\n- car\n- bus\n",
    "described.yaml": "animal:\n  description: It moves\n  children: {dog: {children: [toy dog]}, cat: {}}\nvehicle:\n  children: [car, bus]\n",
    "colons.txt": "animal: dog, cat\ndog: toy dog\nvehicle: car, bus\n",
    "paths.txt": "animal > dog > toy dog\nanimal > cat\nvehicle > car\nvehicle > bus\n",
    "tight paths.txt": "animal\nanimal>dog>toy dog\nanimal>cat\nvehicle>car\nvehicle>bus\n",
    "slashes.txt": "/animal/dog/toy dog\n/animal/cat\n/vehicle/car\n/vehicle/bus\n",
    "numbered paths.txt": "# v1\n1 - animal > dog > toy dog\n2 - animal > cat\n3 - vehicle > car\n4 - vehicle > bus\n",
    "spaces.txt": "animal\n  dog\n    toy dog\n  cat\nvehicle\n  car\n  bus\n",
    "tabs.txt": "animal\n\tdog\n\t\ttoy dog\n\tcat\nvehicle\n\tcar\n\tbus\n",
    "bullets.txt": "# Things\n- animal\n  - dog\n    - toy dog\n  - cat\n- vehicle\n  * car\n  * bus\n",
    "drawn.txt": "animal\n├── dog\n│   └── toy dog\n└── cat\nvehicle\n├── car\n└── bus\n",
    "nested.json": '{"animal": {"dog": ["toy dog"], "cat": {}}, "vehicle": ["car", "bus"]}',
    "pairs.json": json.dumps(sorted(EDGES)),
    "parents.json": json.dumps({child: parent for parent, child in sorted(EDGES)}),
    "paths.json": '["animal > dog > toy dog", "animal > cat", "vehicle > car", "vehicle > bus"]',
    "records.jsonl": "\n".join(json.dumps({"name": c, "parents": [p]}) for p, c in sorted(EDGES)),
    "wrapped.json": json.dumps(
        {"version": 2, "terms": [{"parent": p, "child": c} for p, c in sorted(EDGES)]}
    ),
    "coco.json": json.dumps(
        {
            "images": [{"id": 1}],
            "categories": [
                {"id": i, "name": c, "supercategory": p}
                for i, (p, c) in enumerate(sorted(EDGES - {("dog", "toy dog")}))
            ],
        }
    ),
    "node-link.json": json.dumps(nx.node_link_data(nx.DiGraph(sorted(EDGES)), edges="links")),
    "keyed.yaml": "1: {name: animal}\n2: {name: dog, parent: 1}\n3: {name: cat, parent: 1}\n4: {name: toy dog, parent: 2}\n5: {name: vehicle, children: [6, 7]}\n6: {name: car}\n7: {name: bus}\n",
    "nested records.yaml": "- name: animal\n  children:\n  - {name: dog, children: [toy dog]}\n  - name: cat\n- name: vehicle\n  children: [car, bus]\n",
}
SAVED_AS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
}
TABLES_SAVED_AS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: " " + text.replace(",", " , ").replace("\n", " \n "),
    "title": lambda text: "Our taxonomy, as agreed\n\n" + text,
    "padded title": lambda text: "Our taxonomy,,,\n,,,\n" + text,
}


def named_edges(tax):
    return {(tax.name(parent), tax.name(child)) for parent, child in tax.edges}


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_edges(write, name, saved):
    tax = Taxonomy.read(write(name, SAVED_AS[saved](FILES[name])))
    expected = EDGES - {("dog", "toy dog")} if name == "coco.json" else EDGES
    assert named_edges(tax) == expected
    assert len(tax) == len(expected) + 2


@pytest.mark.parametrize("saved", TABLES_SAVED_AS)
@pytest.mark.parametrize("kind", TABLES)
def test_how_a_table_is_saved_changes_nothing(write, kind, saved):
    clean = Taxonomy.read(write("clean.csv", TABLES[kind]))
    assert Taxonomy.read(write("t.csv", TABLES_SAVED_AS[saved](TABLES[kind]))) == clean


def test_compressed_files_and_workbooks(write, tmp_path):
    clean = Taxonomy.read(write("t.csv", TABLES["records"]))
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(TABLES["records"].encode()))
    book = openpyxl.Workbook()
    for line in ["A title", *TABLES["records"].splitlines()]:
        book.active.append([int(cell) if cell.isdigit() else cell for cell in line.split(",")])
    book.save(tmp_path / "t.xlsx")
    assert Taxonomy.read(tmp_path / "t.csv.gz") == clean == Taxonomy.read(tmp_path / "t.xlsx")
    book.create_sheet("notes").append(["by us"])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match=r'"Sheet", "notes".*sheet='):
        Taxonomy.read(tmp_path / "t.xlsx")
    assert Taxonomy.read(tmp_path / "t.xlsx", sheet="Sheet") == clean


@pytest.mark.parametrize(
    ("text", "named", "options", "edges"),
    [
        ("a,b\nb,c\n", "parent=0", {"parent": 1}, [("b", "a"), ("c", "b")]),
        (
            "a1,b,c\nd,e,f\ng,h,i",
            'format="children"',
            {"format": "children"},
            [("a1", "b"), ("a1", "c"), ("d", "e"), ("d", "f"), ("g", "h"), ("g", "i")],
        ),
        ("x,y\na,b\na,c\n", "header=True", {"header": True}, [("a", "b"), ("a", "c")]),
        ("code,title\n1,A\n11,B\n", 'format="codes"', {"format": "codes"}, [("1", "11")]),
        ("id,name,boss\n1,A,\n2,B,1\n", "parent=", {"parent": "boss"}, [("1", "2")]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(write, text, named, options, edges):
    with pytest.raises(ValueError, match=f"t.csv.*{named}"):
        Taxonomy.read(write("t.csv", text))
    assert Taxonomy.read(write("t.csv", text), **options).edges == edges


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "t.csv",
            "id,name,parent\nab,A,\ncd,B,abb\n",
            'line 3: "parent" is "abb".*Did you mean "ab"',
        ),
        ("t.csv", "id,name,parent\n1,A,\n1,B,\n", 'line 3: the id "1" is named "B"'),
        ("t.csv", "parent,child\na,b\nb,c\nc,a\n", 'cycle: "a" -> "b" -> "c" -> "a"|cycle: "b" ->'),
        ("t.csv", "id,parent\na,a\na,b\nb,\n", 'cycle: "a" -> "a"'),
        ("t.csv", 'parent,child\na,"b\na,c\n', "line 2: a quote opens"),
        ("t.csv", "\n\n", "no labels"),
        ("t.json", '{"a": ["b"], "a": ["c"]}', 'key "a" is repeated'),
        ("t.json", '{"a":\n', "line 2: this is not valid JSON"),
        ("t.ttl", "@prefix", "not valid Turtle"),
        ("t.xlsx", "a,b", "not a whole workbook"),
        ("t.csv.gz", "a,b", "cut short or damaged"),
        ("t.arff", "@relation a\n@data\n", "hierarchical"),
    ],
)
def test_faults_are_named_with_their_place(write, name, text, message):
    with pytest.raises(ValueError, match=f"{name}.*({message})"):
        Taxonomy.read(write(name, text))


def test_names_that_look_like_other_things_stay_intact(write):
    names = [
        "no",
        "on",
        "null",
        "010",
        "1.10",
        "NA",
        "None",
        "Musik",
        "música",
        "a, b",
        "c/d",
        "$e$",
    ]
    rows = "".join(f'top,"{name}"\n' for name in names)
    for header in ("parent,child\n", "level 1,level 2\n", ""):
        assert Taxonomy.read(write("t.csv", header + rows)).labels == ["top", *names]
    assert Taxonomy.read(write("t.json", '{"top": [1.10, 7]}')).labels == ["top", "1.10", "7"]


def test_labels_that_differ_only_in_case_are_reported(write):
    with pytest.warns(UserWarning, match='"animal", "Animal" differ only in letter case'):
        Taxonomy.read(write("t.csv", "parent,child\nanimal,dog\nAnimal,cat\n"))


@pytest.mark.parametrize(
    ("text", "message", "edges"),
    [
        ("a.b\na.c\n", "flat list", 0),
        ("child,parent,relation\ndog,animal,is_a\ntail,dog,part_of\n", '"part_of" are not is-a', 1),
        ("Our animals\ndog,animal\ncat,animal\n", "read as a title", 2),
    ],
)
def test_a_doubtful_reading_is_reported(write, text, message, edges):
    with pytest.warns(UserWarning, match=message):
        assert len(Taxonomy.read(write("t.txt", text)).edges) == edges


def test_a_name_under_two_parents_is_two_labels_in_paths_and_levels(write):
    for text in (
        "level 1,level 2\na,Other\nb,Other\n",
        "a > Other\nb > Other\n",
        "a\n Other\nb\n Other",
    ):
        assert Taxonomy.read(write("t.txt", text)).labels == ["a", "a/Other", "b", "b/Other"]


def test_commas_in_paths_and_outlines_part_nothing(write):
    for text in ("Food, Drink > Tea, Hot\nFood, Drink > Pie\n", "Food, Drink\n  Tea, Hot\n  Pie\n"):
        assert Taxonomy.read(write("t.txt", text)).labels == ["Food, Drink", "Tea, Hot", "Pie"]


@pytest.mark.parametrize(
    ("codes", "edges"),
    [
        ("31-33 311 3111 321 4", {("31-33", "311"), ("311", "3111"), ("31-33", "321")}),
        ("1 1.1 1.10 1.1.1 10", {("1", "1.1"), ("1", "1.10"), ("1.1", "1.1.1")}),
        ("A00-A09 A01 A01.0 A01.00", {("A00-A09", "A01"), ("A01", "A01.0"), ("A01.0", "A01.00")}),
    ],
)
def test_codes(write, codes, edges):
    text = "".join(f"{code} Some name\n" for code in codes.split())
    tax = Taxonomy.read(write("t.txt", text), format="codes")
    assert (tax.labels, set(tax.edges), set(tax.names)) == (codes.split(), edges, {"Some name"})


def test_obo_leaves_out_obsolete_terms_and_other_relations(write):
    text = (
        "format-version: 1.2\n[Term]\nid: X:1\nname: a\n\n[Term]\nid: X:2\n\nname: b\nis_a: X:1 ! a\n"
        "[Term]\nid: X:3\nname: c\nrelationship: part_of X:1\n"
        "[Term]\nid: X:4\nname: d\nis_obsolete: true\n[Typedef]\nid: part_of\n"
    )
    expected = Taxonomy(["X:1", "X:2", "X:3"], [("X:1", "X:2")], ["a", "b", "c"])
    assert Taxonomy.read(write("t.obo", text)) == expected


def test_skos_has_one_name_for_each_label(write):
    text = """@prefix s: <http://www.w3.org/2004/02/skos/core#> . @prefix : <urn:x#> .
        :c1 s:prefLabel "Tier"@de, "animal"@en-GB ; s:narrower :c2 .
        :c2 s:prefLabel "Hund"@de ; s:broader :c1 ."""
    assert Taxonomy.read(write("t.ttl", text)) == Taxonomy(
        ["c1", "c2"], [("c1", "c2")], ["animal", "Hund"]
    )
    assert Taxonomy.read(write("t.ttl", text), language="de").names == ["Tier", "Hund"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("n.txt", "n1 animal\nn2 dog, domestic dog\nn9 other\n"),
        ("n.csv", 'index,mid,display_name\n0,n1,animal\n1,n2,"dog, domestic dog"\n'),
        ("n.tsv", "animal\tn1\ndog, domestic dog\tn2\n"),
        ("n.json", '{"n1": "animal", "n2": "dog, domestic dog"}'),
    ],
)
def test_names_from_a_second_file(write, name, text):
    tax = Taxonomy.read(write("t.txt", "n1 n2\nn1 n3\n"), names=write(name, text))
    assert tax.names == ["animal", "dog, domestic dog", "n3"]


def test_a_chain_5000_deep(write):
    for name, text in [
        ("t.csv", "parent,child\n" + "".join(f"n{i},n{i + 1}\n" for i in range(5000))),
        ("t.txt", "".join(f"{' ' * i}n{i}\n" for i in range(5001))),
    ]:
        tax = Taxonomy.read(write(name, text))
        assert len(tax.ancestors("n5000")) == len(tax.subtree("n0").tree().splitlines()) - 1 == 5000


def bomb(step, first, wrap):
    return wrap(first + "".join(step(level) for level in range(1, 12)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.json", "[" * 100_000),
        ("t.yaml", bomb(lambda n: f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n", "a0: &a0 [x]\n", str)),
        (
            "t.owl",
            bomb(
                lambda n: f'<!ENTITY a{n} "{f"&a{n - 1};" * 9}">',
                '<!ENTITY a0 "xx">',
                "<!DOCTYPE r [{}]><r>&a11;</r>".format,
            ),
        ),
        (
            "t.owl",
            bomb(
                lambda n: f'<!ENTITY a{n} "{f"&a{n - 1};" * 9}">',
                '<!ENTITY a0 "xx">',
                "<!DOCTYPE r [{}]><r a='&a11;'/>".format,
            ),
        ),
    ],
    ids=["nesting", "aliases", "entities", "entities in an attribute"],
)
def test_input_that_grows_past_the_limits_is_refused(write, name, text):
    with pytest.raises(ValueError, match="limit"):
        Taxonomy.read(write(name, text))


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(ValueError, match="limit of 150 MB"):
        Taxonomy.read(tmp_path / "t.csv")


def test_an_external_entity_is_not_read(write):
    secret = write("secret.txt", "secret")
    text = f"""<!DOCTYPE r [<!ENTITY e SYSTEM "{secret.as_uri()}">]>
        <r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
               xmlns:s="http://www.w3.org/2000/01/rdf-schema#">
        <s:Class r:about="urn:x#a"><s:label>name&e;</s:label></s:Class></r:RDF>"""
    assert Taxonomy.read(write("t.owl", text)).names == ["name"]


PIECES = [
    *",;\t|>/:\n\n\n\"' #-[]{}",
    " > ",
    "a",
    "b",
    "c",
    "1",
    "2",
    "id",
    "name",
    "parent",
    "children",
    "level 1",
    "level 2",
    "path",
    *["--", "0", "100", "A1-A9", "1.1", "level", "code", "child", "description", "is_a", "\\"],
    *["\nis_a: ", "\ndef: ", "\n[Term]\n", "!", "\t|\t", "  ", "\u00b2", "column 0"],
]
KEYS = st.sampled_from(
    [
        "a",
        "b",
        "id",
        "name",
        "parent",
        "children",
        "nodes",
        "links",
        "path",
        "Part",
        "",
        *[
            "graphs",
            "edges",
            "sub",
            "pred",
            "obj",
            "lbl",
            "meta",
            "@id",
            "@context",
            "description",
            "synonyms",
            "level",
            "coarse",
            "fine",
            "1",
        ],
    ]
)
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=12,
)


def reads_or_explains(path, **options):
    try:
        with warnings.catch_warnings(action="ignore"):
            return len(Taxonomy.read(path, **options)) > 0
    except ValueError as error:
        return path.name in str(error)


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(PIECES), max_size=25).map("".join),
    st.sampled_from(["t.csv", "t.txt", "t.taxo", "t.yaml", "t.obo", "t.arff", "t.dmp"]),
    st.sampled_from([{}, {}, {"parent": 1}, {"header": True}, *({"format": x} for x in LAYOUTS)]),
)
def test_any_text_is_read_or_explained(tmp_path_factory, text, name, options):
    path = tmp_path_factory.getbasetemp() / name
    start = {"t.arff": "@attribute c hierarchical ", "t.obo": "[Term]\nid: "}.get(name, "")
    path.write_text(start + text)
    assert reads_or_explains(path, **options)


@settings(max_examples=400)
@given(DOCUMENTS)
def test_any_document_is_read_or_explained(tmp_path_factory, document):
    path = tmp_path_factory.getbasetemp() / "t.json"
    path.write_text(json.dumps(document))
    assert reads_or_explains(path)


def test_an_obo_term_needs_only_an_id(write):
    text = "[Term]\nid: a\n\n[Term]\nid: b\nis_a: a\nis_a: elsewhere\n\n[Term]\nid: c\n"
    assert Taxonomy.read(write("a.obo", text)) == Taxonomy(["a", "b", "c"], [("a", "b")])
