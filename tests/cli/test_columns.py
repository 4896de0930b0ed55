"""Tables that mix texts, categories, numbers and dates. The products are synthetic."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tiny_encoders import text_model

from torch_onto import load, pipeline
from torch_onto.pipeline import read_samples

KINDS = {
    "Kitchen > Knives": "sharp blade",
    "Kitchen > Pans": "iron skillet",
    "Garden > Hoses": "long tube",
    "Garden > Other": "clay gnome",
}
WORDS = ["--encoder", "none"]

pytestmark = pytest.mark.usefixtures("no_report")


@pytest.fixture(autouse=True)
def products(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, paths = np.random.default_rng(0), list(KINDS) * 30
    table = pd.DataFrame(
        {
            "id": [f"p{n}" for n in range(120)],
            "name": [f"{KINDS[path]} in size {n}" for n, path in enumerate(paths)],
            "notes": rng.choice(["", "sold out", "new this year"], 120),
            "brand": rng.choice(["Acme", "Bolt", ""], 120),
            "zip": rng.choice(["02134", "90210"], 120),
            "price": rng.uniform(1, 3000, 120).round(2),
            "added": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=120), "D"),
            "category": paths,
        }
    )
    table.to_csv("products.csv", index=False)
    return table


def test_each_column_gets_its_role_and_leaks_are_left_out(products):
    codes = products["category"].factorize()[0]
    leaks = {
        "shelf": [f"s{code}" for code in codes],
        "serial": [f"x{n * 7}-b" for n in range(120)],
        "row": range(120),
        "shop": "ours",
    }
    products.assign(**leaks).to_csv("t.csv", index=False)
    samples = read_samples("t.csv", encoder="none")
    roles = {
        "name": "text",
        "notes": "category",
        "brand": "category",
        "zip": "category",
        "price": "number",
        "added": "date",
    }
    assert (samples.kind.roles, samples.kind.id) == (roles, "id")
    assert samples.accounts[1].left_out == {
        "shelf": "they give the labels away",
        "serial": "further ids",
        "row": "row numbers",
        "shop": "the same in every row",
    }
    chosen = read_samples(
        "t.csv", encoder="none", text=["name", "notes"], category="price"
    ).kind.roles
    assert chosen == roles | {"notes": "text", "price": "category"}


def test_a_spreadsheets_spellings_give_the_same_frame_and_are_remembered(products, run):
    german = products.assign(
        price=[f"{p:,.2f} €".translate(str.maketrans(",.", ".,")) for p in products["price"]],
        added=products["added"].dt.strftime("%d.%m.%Y"),
        brand=products["brand"].str.upper().replace("", "N/A"),
    )
    german.to_csv("german.csv", sep=";", index=False)
    clean, other = (read_samples(name, encoder="none") for name in ("products.csv", "german.csv"))
    pd.testing.assert_frame_equal(clean.values, other.values)
    assert 'date, day-first: "added"' in run("train", "german.csv", *WORDS, "--out", "m").err
    german[:1].assign(price="1.200 €", added="01.02.2024").to_csv("new.csv", sep=";", index=False)
    [row] = load("m").read("new.csv").values.itertuples()
    assert (row.price, row.added) == (1200, pd.Timestamp("2024-02-01"))


def test_dates_that_do_not_show_their_order_need_it(products, run):
    products.assign(added=[f"{n % 11 + 1}/3/2024" for n in range(120)]).to_csv("t.csv", index=False)
    assert "--dates day-first" in run("train", "t.csv", *WORDS, "--out", "m", status=1).err
    assert read_samples("t.csv", encoder="none", dates="month-first").values["added"][0].day == 3


def test_files_frames_dicts_and_strings(products, run):
    run("train", "products.csv", *WORDS, "--out", "m")
    model, frame = load("m"), pd.read_csv("products.csv")
    expected = model.read("products.csv").values
    for inputs in (frame, products, frame.to_dict("records"), frame.to_dict("list")):
        pd.testing.assert_frame_equal(model.read(inputs).values, expected)
    assert model.predict(products[:2]) == [("p0", ["Kitchen > Knives"]), ("p1", ["Kitchen > Pans"])]
    for inputs in ("a sharp blade", ["a sharp blade"], {"name": "a sharp blade", "brand": "New"}):
        assert model.predict(inputs) == [("0", ["Kitchen > Knives"])]
    with pytest.raises(ValueError, match='needs the column "notes"'):
        model.predict({"name": "a sharp blade", "ntoes": "sold out"})
    with pytest.raises(ValueError, match='row 0: "price" must be a number or empty, but is "low"'):
        model.predict({"name": "a sharp blade", "price": "low"})


def test_level_columns_come_back_and_new_paths_are_errors(products, run):
    levels = products["category"].str.split(" > ", expand=True).set_axis(["Cat1", "Cat2"], axis=1)
    table = products.drop(columns=["id", "category"]).rename(columns={"name": "title"}).join(levels)
    table.to_csv("t.csv", index=False)
    run("train", "t.csv", *WORDS, "--out", "m")
    table.drop(columns=["Cat1", "Cat2"]).to_csv("new.csv", index=False)
    Path("answers.csv").write_text(run("predict", "m", "new.csv").out)
    answers = pd.read_csv("answers.csv")
    assert answers["labels"].equals(products["category"])
    assert answers[["Cat1", "Cat2"]].equals(levels)
    first = read_samples("t.csv", encoder="none")
    again = read_samples("new.csv", labels="answers.csv", encoder="none")
    assert (again.taxonomy, again.kind.roles) == (first.taxonomy, first.kind.roles)
    assert (again.targets != first.targets).nnz == 0

    table.replace("Pans", "Woks").to_csv("test.csv", index=False)
    with pytest.warns(UserWarning, match="30 of 120 samples have labels that the model has never"):
        figures = pipeline.evaluate("m", "test.csv")
    assert (figures["accuracy at level 1"], figures["accuracy"]) == (1, 0.75)


def test_the_kind_of_model_follows_the_columns(products, monkeypatch):
    encoder, others = text_model("encoder"), ["notes", "brand", "zip", "added"]
    assert read_samples("products.csv", encoder=encoder).kind.holds == "columns"
    assert (
        read_samples("products.csv", encoder=encoder, ignore=[*others, "price"]).kind.holds
        == "texts"
    )
    assert read_samples("products.csv", encoder=encoder, fine_tune=True).kind.holds == "texts"
    assert read_samples("products.csv", ignore=[*others, "name"]).kind.holds == "numbers"
    with pytest.raises(ValueError, match="Fine-tuning takes one column of texts"):
        read_samples("products.csv", encoder=encoder, fine_tune=True, text=["name", "notes"])
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    samples = read_samples("products.csv", ignore=[*others, "price"])
    assert (samples.kind.holds, samples.encoder) == ("columns", None)
    assert "torch-onto[encoders]" in str(samples)


def test_a_table_without_texts(products, run):
    paths = products["category"]
    shelves = paths.str[0] + np.random.default_rng(0).choice(list("abc"), 120)
    sizes = paths.str.endswith(("Pans", "Other")) + products["price"] / 1e4
    products[["added", "category"]].assign(shelf=shelves, size=sizes).to_csv("t.csv", index=False)
    run("train", "t.csv", "--members", 1, "--epochs", 30, "--out", "m")
    assert load("m").predict({"shelf": "Ga", "size": 0.1}) == [("0", ["Garden > Hoses"])]
    with pytest.raises(ValueError, match="takes a frame or dicts"):
        load("m").predict(np.ones((1, 3)))


def test_a_mixed_table_with_few_labels_and_an_encoder(products, run):
    products.assign(category=products["category"][:12]).to_csv("t.csv", index=False)
    options = ["--encoder", text_model("encoder"), "--empty", "unlabelled", "--out", "m"]
    assert "unlabelled: 108" in run("train", "t.csv", *options).err
    again = read_samples("m/to-label.csv", encoder="none")
    assert set(again.unlabelled.values["name"]) == set(products["name"][12:])
    assert again.kind.roles == load("m").inputs.roles
    assert load("m").predict("iron skillet") == [("0", ["Kitchen > Pans"])]


def test_compare(run):
    run("compare", "products.csv", *WORDS, "--seeds", 2, "--epochs", 3, "--out", "c")
    assert len(pd.read_csv("c/comparison.csv")) > 1


def test_one_named_text_stands_alone():
    samples = read_samples("products.csv", encoder="none", text="name")
    assert samples.kind.roles == {"name": "text"}
    assert samples.accounts[-1].left_out["price"] == "not named by text="
