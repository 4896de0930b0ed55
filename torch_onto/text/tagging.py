"""Which words end a noun phrase, by a spaCy tagger."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from .._extras import require

DEFAULT_TAGGER = "en_core_web_sm"
_UNUSED = ["parser", "senter", "ner", "lemmatizer", "attribute_ruler"]


class NounTagger:
    """Runs only the tagger of an English spaCy pipeline, given by name or folder."""

    def __init__(self, model: str = DEFAULT_TAGGER) -> None:
        spacy, thinc = require("spacy", "The noun check"), require("thinc.api", "The noun check")
        try:
            # NumPy's matrix product is twice as fast as the one that spaCy bundles.
            with thinc.use_ops("numpy", use_blis=False):
                self.nlp = spacy.load(model, exclude=_UNUSED)
        except OSError:
            raise FileNotFoundError(
                f'The noun check needs the spaCy model "{model}". Fetch it with: python -m spacy '
                f"download {model} (or conda install -c conda-forge spacy-model-{model})"
            ) from None
        if "tagger" not in self.nlp.pipe_names:
            raise ValueError(f'The spaCy pipeline "{model}" has no tagger. Use {DEFAULT_TAGGER}.')

    def __call__(self, sentences: Sequence[str]) -> Iterator[set[int]]:
        """For each sentence, the character offsets at which noun phrases end.

        A noun that only modifies the next one, as "dog" does in "dog food", ends none.
        """
        for doc in self.nlp.pipe(sentences, batch_size=32):
            tags = [*(token.tag_ for token in doc), ""]
            yield {
                token.idx + len(token)
                for token, (tag, following) in zip(doc, pairwise(tags), strict=True)
                if tag.startswith("NN") and not following.startswith(("NN", "HYPH"))
            }
