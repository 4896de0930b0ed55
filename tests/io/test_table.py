import pytest

from torch_onto.io import atomic_path, read_table

SAVED_AS = {
    "clean": "file,score\nNA,0.5\n010,1\n",
    "byte-order mark and CRLF": "\ufefffile,score\r\nNA,0.5\r\n010,1\r\n",
    "semicolons and decimal commas": "file;score\nNA;0,5\n010;1\n",
    "tabs": "file\tscore\nNA\t0.5\n010\t1",
    "title": "My file, version 2\n\nfile,score\nNA,0.5\n010,1\n",
    "empty rows": "file,score\n\nNA,0.5\n,\n010,1\n\n",
    "spaces, case and quotes": ' File , "SCORE"\n NA , "0.5"\n010, 1\n',
    "reordered, with empty columns": "score,file,,\n0.5,NA,,\n1,010\n",
    "semicolons after an empty first column": ";file;score\n;NA;0,5\n;010;1\n",
    "a title that is the key": "File:,\nfile,score\nNA,0.5\n010,1\n",
    "two files joined": "file,score\nNA,0.5\nfile,score\n010,1\n",
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_every_way_of_saving_reads_alike(write, text):
    table = read_table(write("t.csv", text), key="file")
    assert table.text("file") == ["NA", "010"]
    assert table.numbers(["score"]).tolist() == [[0.5], [1.0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title\nfile,score\n\na,high\n", 'line 4: "score" must be a number, but is "high"'),
        ("file,score\na,\n", 'line 2: "score" must be a number'),
        ("file,score\na,0,5\n", "line 2: the header has 2 cells, but this row has 3"),
        ("file,scores\na,1\n", 'no column "score". Did you mean "scores"'),
        ("file,score,score\na,1,2\n", '2 columns "score"'),
        ("name,score\na,1\n", 'header with the column "file"'),
        ("file,score\n", "no rows"),
    ],
)
def test_faults_are_named_with_their_place(write, text, message):
    with pytest.raises(ValueError, match=message):
        read_table(write("t.csv", text), key="file").numbers(["score"])


def test_another_encoding_is_refused_with_the_fix(tmp_path):
    (tmp_path / "t.csv").write_text("file,score\nmúsica,1\n", encoding="utf-16")
    with pytest.raises(ValueError, match="Save it as UTF-8"):
        read_table(tmp_path / "t.csv", key="file")


def test_a_failed_write_leaves_the_old_file(write):
    path = write("kept.txt", "old")

    def write_half():
        with atomic_path(path) as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "cell", ["x" * 200_000, "one; two;\nthree; four;\nfive; six; seven"], ids=len
)
def test_long_and_quoted_cells(write, cell):
    table = read_table(write("t.csv", f'file,text\na,"{cell}"\nb,"{cell}"\n'), key="file")
    assert table.text("text") == [cell, cell]


def test_a_quote_that_never_closes_takes_no_rows(write):
    with pytest.raises(ValueError, match="line 2: a quote opens and never closes"):
        read_table(write("t.csv", 'file,text\na,"best ever\nb,a 15" screen\n'), key="file")


def test_a_pasted_markdown_table(write):
    table = read_table(write("t.md", "```\n|file|text|\n|---|:--|\n|a|```|\n```\n"), key="file")
    assert table.text("text") == ["```"]


def test_dashes_as_data_are_no_rule(write):
    table = read_table(write("t.csv", "file,text\n-,-\n'---,'---\n"), key="file")
    assert table.text("text") == ["-", "---"]
