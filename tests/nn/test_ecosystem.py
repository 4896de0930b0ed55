"""A head inside other libraries' models, through their own ways of saving and loading."""

import pytest
import safetensors.torch
import torch
from torch.testing import assert_close

from torch_onto import GCNLabelHead, LabelGraph, OntologyHead, Taxonomy

Y = ["cat", "cat", "car"]
HEADS = {
    "default": {},
    "single label": {"multi_label": False},
    "gcn": {"head": GCNLabelHead, "transfer": True},
}
TINY_BERT = {"hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 4, "vocab_size": 9}


def take_a_step(model, head, logits):
    head.set_counts(Y)
    head.loss(logits, head.taxonomy.encode(Y)).backward()
    torch.optim.SGD(model.parameters(), 0.1).step()
    model.eval()


def test_timm(tax, tmp_path):
    timm = pytest.importorskip("timm")

    def build():
        model = timm.create_model("test_resnet")
        model.fc = OntologyHead(model.get_classifier().in_features, tax)
        return model

    model, images, path = build(), torch.randn(3, 3, 32, 32), tmp_path / "m.safetensors"
    take_a_step(model, model.fc, model(images))
    safetensors.torch.save_file(model.state_dict(), path)
    loaded = build().eval()
    timm.models.load_checkpoint(loaded, str(path))
    assert loaded.get_classifier().out_features == len(tax)
    assert torch.equal(loaded(images), model(images))


@pytest.mark.parametrize("options", HEADS.values(), ids=HEADS)
def test_transformers(tax, options, tmp_path):
    transformers = pytest.importorskip("transformers")

    class TaxonomyBert(transformers.BertForSequenceClassification):
        def __init__(self, config):
            super().__init__(config)
            self.classifier = OntologyHead(12, Taxonomy(*config.taxonomy), **options)

    def answers(model):
        head, found = model.classifier, model(tokens, output_hidden_states=True)
        return head.probabilities(found.logits), head(found.hidden_states[-1], level=1)

    bert = transformers.BertForSequenceClassification(transformers.BertConfig(**TINY_BERT))
    bert.classifier, bert.config.taxonomy = OntologyHead(12, tax, **options), tax.parts()
    tokens = torch.randint(9, (3, 5))
    take_a_step(bert, bert.classifier, bert(tokens).logits)
    bert.save_pretrained(tmp_path)
    assert_close(answers(TaxonomyBert.from_pretrained(tmp_path)), answers(bert))


@pytest.mark.filterwarnings("ignore:.*LeafSpec:FutureWarning")
@pytest.mark.filterwarnings("ignore::lightning.fabric.utilities.warnings.PossibleUserWarning")
def test_lightning(tax, tmp_path):
    lightning = pytest.importorskip("lightning")

    class Model(lightning.LightningModule):
        def __init__(self, taxonomy, graph):
            super().__init__()
            self.save_hyperparameters()
            self.head = OntologyHead(4, taxonomy, graph=graph)

        def training_step(self, batch):
            return self.head.loss(self.head(batch[0]), batch[1])

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    model, h = Model(tax, LabelGraph.from_taxonomy(tax)), torch.randn(3, 4)
    model.head.set_counts(Y)
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = lightning.Trainer(accelerator="cpu", max_epochs=1, default_root_dir=tmp_path, **quiet)
    trainer.fit(model, iter([(h, tax.encode(Y))]))
    loaded = Model.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    assert loaded.hparams.taxonomy == tax
    assert torch.equal(loaded.hparams.graph.to_dense(), model.hparams.graph.to_dense())
    assert torch.equal(loaded.eval().head(h), model.eval().head(h))
