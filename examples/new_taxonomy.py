"""From a taxonomy, some new terms and a pile of text to a larger taxonomy.

    python examples/new_taxonomy.py      # a small synthetic case
    python examples/new_taxonomy.py --taxonomy food.csv --terms new.txt --text articles/ --out grown

It prints each term's likeliest parents and the edges that look missing or wrong. A term whose best
parent reaches --accept joins the taxonomy, which is written under --out with every suggestion.
"""

import argparse
import sys
from pathlib import Path

from torch_onto import Taxonomy
from torch_onto.datasets import write_toy_text
from torch_onto.hypernymy import Evidence, accept, review_edges, suggest_parents
from torch_onto.io.files import read_lines
from torch_onto.io.grid import csv_text
from torch_onto.text.encoders import DEFAULT_ENCODER, load_encoder
from torch_onto.train import results_folder


def synthetic_case(out):
    """Three leaves are hidden, and one is put under the wrong parent."""
    terms = ["eagle", "willow", "ferry"]
    taxonomy = write_toy_text(out / "synthetic.txt").remove(terms).move("trout", "tree")
    # These sentences use their terms only as nouns.
    return taxonomy, terms, Evidence(out / "synthetic.txt", [*taxonomy.names, *terms], tagger=None)


def own_case(args):
    taxonomy = Taxonomy.read(args.taxonomy)
    terms = read_lines(args.terms) if args.terms else []
    return taxonomy, terms, Evidence(args.text, [*taxonomy.names, *terms])


def main(argv=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--taxonomy", metavar="FILE", help="in any format that Taxonomy.read opens")
    add("--terms", metavar="FILE", help="one new term on each line")
    add("--text", metavar="PATH", nargs="+", help="files or folders of English text")
    add("--accept", metavar="P", type=float, default=0.93, help="the least probability that counts")
    add("--encoder", default=DEFAULT_ENCODER, help="a sentence encoder's hub name or folder")
    add("--out", metavar="DIR", type=Path, help="by default a new folder under runs/")
    args = parser.parse_args(argv)
    if (args.terms or args.text) and not args.taxonomy:
        parser.error("--terms and --text need --taxonomy")
    out = results_folder(args.out, "new-taxonomy")
    if (out / "taxonomy.json").exists():
        parser.error(f"{out} holds a taxonomy already. Choose another --out")
    out.mkdir(parents=True, exist_ok=True)

    taxonomy, terms, evidence = own_case(args) if args.taxonomy else synthetic_case(out)
    encoder = load_encoder(args.encoder)
    ranked = suggest_parents(taxonomy, terms, evidence, top=3, encoder=encoder)
    review = review_edges(taxonomy, evidence, encoder=encoder)
    grown = accept(taxonomy, [best for best, *_ in ranked.values() if best.score >= args.accept])

    found = {"new": [each for own in ranked.values() for each in own], **review._asdict()}
    rows = [["kind", "child", "parent", "score", "sentence"]]
    for kind, suggestions in found.items():
        print(f"\n{kind.capitalize()} edges: {len(suggestions)}")
        for rank, (parent, child, score, sentences, _) in enumerate(suggestions):
            name, sentence = (
                child if kind == "new" else taxonomy.name(child),
                "".join(sentences[:1]),
            )
            rows.append([kind, child, parent, f"{score:.4f}", sentence])
            if rank < 15:
                print(f"  {name} -> {taxonomy.name(parent)} ({score:.2f})  {sentence[:100]}")
    (out / "suggestions.csv").write_text(csv_text(rows), encoding="utf-8")
    grown.write(out / "taxonomy.json")
    print(f"\n{taxonomy.diff(grown)}\n\nThe taxonomy and all the suggestions are in {out}")


if __name__ == "__main__":
    try:
        main()
    except (ImportError, OSError, ValueError) as error:
        sys.exit(str(error))
