import numpy as np

from torch_onto.text.encoders import DEFAULT_ENCODER, load_encoder, unit_vectors


def test_batching_by_length_keeps_each_texts_vector():
    encoder = load_encoder(DEFAULT_ENCODER)
    texts = ["kombucha", "tea " * 20, "dog", "weighted blanket", "cat", "a b c " * 9]
    np.testing.assert_allclose(unit_vectors(encoder, texts), encoder.encode(texts), atol=1e-5)
