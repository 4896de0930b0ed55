import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from torch_onto import Taxonomy, read_labels

SAMPLES = {"a.wav": ["puppy", "car"], "b.wav": [], "c.wav": ["cat"]}
FORMS = {
    "lists": "file,labels\na.wav,puppy|car\nb.wav,\nc.wav,cat\n",
    "lists with spaces": "file,labels\na.wav,puppy car\nb.wav,NA\nc.wav,cat\n",
    "other letter case": "File Name,Class\na.wav,Puppy|CAR\nb.wav,\nc.wav,Cat\n",
    "paths": "id,category\na.wav,animal > dog > puppy|vehicle > car\nb.wav,\nc.wav,animal>cat\n",
    "unknown headings": "wav,sounds\na.wav,puppy|car\nb.wav,\nc.wav,cat\n",
    "labels first": "fold,tags,path\n1,puppy|car,a.wav\n1,,b.wav\n2,cat,c.wav\n",
    "numbered columns": "file,label 1,label 2\na.wav,puppy,car\nb.wav,,\nc.wav,cat,\n",
    "a row for each label": "file,label\na.wav,puppy\nb.wav,\nc.wav,cat\na.wav,car\n",
    "rows that say no": "file,label,confidence\na.wav,puppy,1\nb.wav,dog,0\nc.wav,cat,1\na.wav,car,1\n",
    "0 and 1": "file,puppy,car,cat\na.wav,1,1,0\nb.wav,0,0,0\nc.wav,0,0,1\n",
    "true and false": "file,Puppy,is_car,cat,length\na.wav,TRUE,TRUE,FALSE,2\nb.wav,FALSE,FALSE,FALSE,3\nc.wav,FALSE,FALSE,TRUE,4\n",
    "from NumPy": "file,puppy,car,cat\na.wav,1.0e+00,1.00,0\nb.wav,0.000e+00,0,0\nc.wav,0,0,1\n",
    "crosses": "file,puppy,car,cat\na.wav,x,x,\nb.wav,,,\nc.wav,,,x\n",
    "several ids": "source_id,sample_id,labels\n1,a.wav,puppy|car\n1,b.wav,\n1,c.wav,cat\n",
    "no header": "a.wav,puppy,car\nb.wav,\nc.wav,cat\n",
}
SAVED_AS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace(",", ";").replace("\n", "\r\n"),
    "tabs and empty rows": lambda text: text.replace(",", "\t").replace("\n", "\n\n"),
    "spaces": lambda text: text.replace(",", " , "),
    "title": lambda text: "Labels for the spring recordings\n\n" + text,
}


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_targets(write, tax, form, saved):
    labels = read_labels(write("l.csv", SAVED_AS[saved](FORMS[form])), tax)
    assert labels.ids == list(SAMPLES)
    assert labels.y.tolist() == tax.encode(SAMPLES.values()).tolist()


@pytest.mark.parametrize("cell", ["a, b;c", "c, a, b", "['a, b', 'c']", '[""c"", ""a, b""]'])
def test_a_name_with_a_comma_stays_whole_in_a_list(write, cell):
    labels = read_labels(write("l.csv", f'id,labels\n1,"{cell}"\n'), Taxonomy(["a, b", "c", "d"]))
    assert labels.y.tolist() == [[1, 1, 0]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.json", json.dumps(SAMPLES)),
        ("l.jsonl", "\n".join(json.dumps({"file": k, "tags": v}) for k, v in SAMPLES.items())),
        ("l.txt", "a.wav puppy car\nb.wav\nc.wav cat\n"),
        (
            "l.csv",
            "file,rater 1,rater 2,rater 3\na.wav,puppy|car,puppy|car,cat\nb.wav,,,\nc.wav,,cat,\n",
        ),
    ],
)
def test_json_spaces_and_a_column_for_each_annotator(write, tax, name, text):
    labels = read_labels(write(name, text), tax)
    assert dict(zip(labels.ids, tax.decode(labels.y), strict=True)) == SAMPLES


def test_a_first_sample_without_labels_is_no_title(write, tax):
    assert read_labels(write("l.csv", "b.wav\na.wav,dog\n"), tax).ids == ["b.wav", "a.wav"]


def test_crosses_whose_first_row_is_blank(write, tax):
    assert tax.decode(read_labels(write("l.csv", "file,dog,cat\na,,\nb,x,\n"), tax).y) == [
        [],
        ["dog"],
    ]


def test_a_repeated_name_is_found_by_its_parent(write):
    tax = Taxonomy.from_dict({"a": ["Other"], "b": ["Other"]})
    labels = read_labels(write("l.csv", "id,level 1,level 2\n1,b,Other\n2,a,\n"), tax, partial=True)
    assert labels.y.tolist() == [[0, 0, 1, 1], [1, -1, 0, 0]]
    with pytest.raises(ValueError, match='line 2: "Other" is the name of "a/Other", "b/Other"'):
        read_labels(write("l.csv", "id,label\n1,Other\n"), tax)


def test_a_blank_among_zeros_is_unknown(write):
    tax = Taxonomy.from_dict({"a": ["b"], "c": None})
    assert read_labels(write("l.csv", "id,b,c\n1,,0\n2,1,-1\n"), tax).y.tolist() == [
        [-1, -1, 0],
        [1, 1, -1],
    ]


@pytest.mark.parametrize(
    ("votes", "expected"),
    [
        ("majority", [[1, 1, 0], [-1, -1, 0]]),
        ("any", [[1, 1, 1], [1, 1, 0]]),
        ("all", [[1, 0, 0], [0, 0, 0]]),
    ],
)
def test_annotators_vote_on_ancestors_too(write, votes, expected):
    text = "clip,rater,label\n1,p,dog\n1,q,dog\n1,r,cat\n1,r,cat\n2,p,dog\n2,q,\n"
    tax = Taxonomy.from_dict({"animal": ["dog", "cat"]})
    assert read_labels(write("l.csv", text), tax, votes=votes).y.tolist() == expected


@pytest.mark.parametrize("header", ["filename\tonset\toffset\tevent_label\n", ""])
def test_each_segment_is_a_sample(write, tax, header):
    text = header + "a.wav\t0\t1.5\tdog\na.wav\t2\t3\tcat\na.wav\t0.0\t1.5\tcar\n"
    labels = read_labels(write("l.tsv", text), tax)
    assert (labels.ids, labels.segments.tolist()) == (["a.wav"] * 2, [[0, 1.5], [2, 3]])
    assert tax.decode(labels.y) == [["dog", "car"], ["cat"]]


def test_times_on_a_clock(write, tax):
    path = write("l.csv", "file,start,end,label\na,1:02.5,01:00:03,dog\n")
    assert read_labels(path, tax).segments.tolist() == [[62.5, 3603]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "file,label\na,dog\n\nb,cat;dogg\n",
            'line 4: "dogg" is not in the taxonomy. Did you mean "dog"',
        ),
        ("file,label\na,dogg\n", 'line 2: "dogg" is not in the taxonomy'),
        ("a.wav,dogg\nb.wav,cat\n", 'line 1: "dogg" is not in the taxonomy'),
        (
            "title\nfile,cat,dogg\na,1,0\n",
            'line 2: "dogg" is not in the taxonomy. Did you mean "dog"',
        ),
        ("file,cat,dog\na,1,0.5\n", 'line 2: "dog" must be 1, 0'),
        (
            "file,true label,predicted label\na,dog,cat\n",
            "hold different labels. Choose one with label=",
        ),
        ("file,start,end,label\na,3,1,dog\n", "line 2: it ends at 1"),
        ("file,label\n,dog\na,cat\n", 'line 2: "file" is empty'),
        ("id,clip_id,label\n1,a,dog\n2,a,cat\n", "may be the sample. Choose with id="),
        ("file,size\na,3\n", "none of the columns"),
    ],
)
def test_faults_are_named_with_their_place(write, tax, text, message):
    with pytest.raises(ValueError, match=f"l.csv.*{message}"):
        read_labels(write("l.csv", text), tax)


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_a_folder_for_each_class(tmp_path, tax):
    touch(tmp_path, "animal/Dog/1.wav", "car/1.wav", "car/.DS_Store", "car/notes.txt", "README.txt")
    labels = read_labels(tmp_path, tax, suffixes=[".WAV"])
    assert (labels.ids, tax.decode(labels.y)) == (
        ["animal/Dog/1.wav", "car/1.wav"],
        [["dog"], ["car"]],
    )
    touch(tmp_path, "dogg/2.wav")
    with pytest.raises(ValueError, match='dogg: "dogg" is not in the taxonomy'):
        read_labels(tmp_path, tax, suffixes=[".wav"])


def test_files_are_found_by_path_name_or_stem(tmp_path, write, tax):
    touch(tmp_path / "audio", "x/a.wav", "x/B.WAV", "y/c.wav", "y/d.wav")
    labels = read_labels(
        write("l.csv", "file,label\nc,dog\nb.wav,cat\nx\\a.wav,car\naudio/y/d.wav,car"), tax
    )
    assert [file.name for file in labels.files(tmp_path / "audio")] == [
        "c.wav",
        "B.WAV",
        "a.wav",
        "d.wav",
    ]
    touch(tmp_path / "audio", "x/c.wav")
    with pytest.raises(ValueError, match=r'"c" may be "x/c\.wav", "y/c\.wav"'):
        labels.files(tmp_path / "audio")


def test_features_join_by_id(write, tax):
    labels = read_labels(write("l.csv", "id,label\n2,dog\n1,cat\n"), tax)
    rows = np.array([[1.5, np.nan], [2, 20]])
    for source, options in [
        (write("f.csv", "Features\nf;id;g\n1,5;1;\n2;2;20\n"), {}),
        (pd.DataFrame({"id": [1, 2], "f": rows[:, 0], "g": rows[:, 1]}), {}),
        (pd.DataFrame(rows, index=["1", "2"]), {}),
        ({1: rows[0], 2: rows[1]}, {}),
        (rows, {"ids": [1, 2]}),
    ]:
        np.testing.assert_array_equal(labels.features(source, **options), rows[::-1])
    assert labels.features(sp.csr_array(rows), ids=[1, 2])[0, 0] == 2
    for source in (rows, pd.DataFrame(rows), write("f.csv", "f,g\n1,2\n3,4\n")):
        with pytest.raises(ValueError, match="not by row order"):
            labels.features(source)
    with pytest.raises(ValueError, match='no row of features for "2"'):
        labels.features({1: [0]})


@pytest.mark.parametrize(
    "text", ["f,label,g\n1,dog,2\n3,cat,4\n", "id,f,dog,g\nb,1,1,2\na,3,0,4\n"]
)
def test_features_in_the_label_file(write, tax, text):
    path = write("l.csv", text)
    assert read_labels(path, tax).features(path).tolist() == [[1, 2], [3, 4]]


def test_a_class_number_beside_the_labels_is_no_feature(write, tax):
    path = write("l.csv", "file,pitch,target,category\na,440,0,dog\nb,220,1,cat\n")
    with pytest.warns(UserWarning, match='"target" are not features'):
        assert read_labels(path, tax).features(path).tolist() == [[440], [220]]


def test_samples_without_a_row_are_never_dropped_silently(write, tax):
    labels = read_labels(write("l.csv", "id,label\nb,dog\n"), tax)
    with pytest.warns(UserWarning, match='"a" have no labels'):
        labels.features({"a": [1], "b": [2]})
    with pytest.raises(ValueError, match='no row of labels for "a"'):
        labels.select("ab")
    assert labels.select("ab", missing="absent").y.sum(1).tolist() == [0, 2]
    assert (labels.select("ab", missing="unknown").y[0] == -1).all()


def test_audioset(shared):
    tax = Taxonomy.read(shared / "data/audioset/ontology.json")
    labels = read_labels(shared / "data/audioset/balanced_train_segments.csv", tax)
    assert (len(labels), labels.ids[0], labels.segments[0].tolist()) == (
        22160,
        "--PJHxphWEs",
        [30, 40],
    )
    assert labels.y[0].tolist() == tax.encode([["Speech", "Gush"]])[0].tolist()


def test_urbansound8k_metadata(shared):
    path = shared / "data/urbansound8k/metadata/UrbanSound8K.csv"
    frame = pd.read_csv(path)
    tax = Taxonomy(sorted(set(frame["class"])))
    labels = read_labels(path, tax)
    assert tax.decode(labels.y) == [[name] for name in frame["class"]]
    assert labels.ids == frame["slice_file_name"].tolist()


PIECES = [
    *",,,;|\n\n\n\"' []>",
    "dog",
    "cat",
    "a.wav",
    "0",
    "1",
    "file",
    "label",
    "start",
    "end",
    "rater",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_is_read_or_explained(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "l.csv").write_text(text)
    try:
        outcome = read_labels(path, Taxonomy(["dog", "cat"])).y.shape[1] == 2
    except ValueError as error:
        outcome = "l.csv" in str(error)
    assert outcome


def test_a_row_of_sums_is_no_sample(tax, write):
    rows = "id,size,label\na,1,dog\nb,2,cat\n"
    with pytest.raises(ValueError, match=r'line 4: "TOTAL:" has no label.*row of sums'):
        read_labels(write("a.csv", f"{rows}TOTAL:,3,\n"), tax)
    assert read_labels(write("b.csv", f"{rows}total,3,car\n"), tax).ids == ["a", "b", "total"]


@settings(max_examples=40)
@given(st.data())
def test_plain_lists_and_others_mix_in_one_file(tmp_path_factory, data):
    tax = Taxonomy.from_dict({"animal": ["dog", "cat"], "vehicle": ["fire truck"]})
    spellings = st.sampled_from([";".join, " ; ".join, "|".join, json.dumps])
    samples = data.draw(st.lists(st.lists(st.sampled_from(tax.labels), max_size=3), min_size=1))
    cells = [data.draw(spellings)(sample) for sample in samples]
    cells = [data.draw(st.sampled_from([cell, cell.upper()])) for cell in cells]
    path = tmp_path_factory.mktemp("labels") / "a.csv"
    pd.Series(cells, name="labels").add_prefix("s").to_csv(path, index_label="id")
    np.testing.assert_array_equal(read_labels(path, tax).y, tax.encode(samples))
