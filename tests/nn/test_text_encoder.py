"""sentence-transformers is the reference. The models are tiny and random."""

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tiny_encoders import SMALL, text_model, text_tokenizer

from torch_onto import load, save
from torch_onto.nn import PretrainedEncoder
from torch_onto.nn.backbones.text import TextEncoder, token_windows

TEXTS = ["It barks", "", "it purrs it honks it stops " * 5, "honks ", "what?"]
CASES = {
    "mean": {},
    "cls and dense": {"pooling": "cls", "dense": True},
    "several poolings": {"pooling": ("max", "lasttoken", "weightedmean")},
    "prompt": {"prompt": "it stops "},
    "prompt left out": {"prompt": "it stops ", "include_prompt": False},
    "truncated vectors": {"truncate_dim": 5},
}


@pytest.mark.parametrize("name", CASES)
def test_the_vectors_are_those_of_sentence_transformers(name, tmp_path, device):
    folder = text_model(tmp_path / "encoder", **CASES[name])
    expected = SentenceTransformer(folder, device="cpu").encode(TEXTS)
    encoder = TextEncoder.from_name(folder).to(device)
    np.testing.assert_allclose(encoder.encode(TEXTS), expected, atol=1e-5)
    save(encoder, tmp_path / "m.safetensors")
    np.testing.assert_allclose(load(tmp_path / "m.safetensors").encode(TEXTS), expected, atol=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        lambda: transformers.BertModel(transformers.BertConfig(vocab_size=10, **SMALL)),
        lambda: transformers.T5EncoderModel(
            transformers.T5Config(vocab_size=10, d_model=16, d_kv=4, d_ff=8, num_layers=1)
        ),
    ],
)
def test_a_plain_transformer_is_an_encoder_too(model, tmp_path):
    model().save_pretrained(tmp_path)
    text_tokenizer(tmp_path)
    save(TextEncoder.from_name(tmp_path), tmp_path / "m.safetensors")
    expected = SentenceTransformer(str(tmp_path), device="cpu").encode(TEXTS)
    np.testing.assert_allclose(load(tmp_path / "m.safetensors").encode(TEXTS), expected, atol=1e-5)


def test_the_network_alone_has_the_models_own_pooling(tmp_path):
    folder = text_model(tmp_path / "encoder", pooling="cls", dense=True)
    reference = SentenceTransformer(folder, device="cpu")
    found = PretrainedEncoder.from_name(folder)(reference.preprocess(["it barks"])["input_ids"])
    torch.testing.assert_close(found, reference.encode(["it barks"], convert_to_tensor=True))


def test_windows_cover_a_long_text_and_each_has_the_prompt(tmp_path):
    tokenizer = text_tokenizer(tmp_path)
    [windows] = token_windows(["barks purrs honks"], tokenizer.backend_tokenizer.to_str(), 5, "it ")
    assert [tokenizer.decode(window) for window in windows] == [
        "[CLS] it barks purrs [SEP]",
        "[CLS] it honks [SEP]",
    ]


def test_a_module_that_cannot_be_stored_is_refused(tmp_path):
    source = SentenceTransformer(text_model(tmp_path / "encoder"), device="cpu")
    source.append(modules.CNN(16, 4))
    with pytest.raises(ValueError, match='"CNN"'):
        TextEncoder.from_name(source)


def test_a_configuration_may_have_integer_keys(tmp_path):
    model = transformers.BertModel(transformers.BertConfig(vocab_size=10, **SMALL))
    config, tokens = model.config.to_dict(), torch.tensor([[2, 5, 3]])
    assert 0 in config["id2label"]
    save(encoder := PretrainedEncoder(config, model=model).eval(), tmp_path / "m.safetensors")
    torch.testing.assert_close(load(tmp_path / "m.safetensors")(tokens), encoder(tokens))
