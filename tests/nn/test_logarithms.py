import pytest
import torch
from scipy import special
from torch.testing import assert_close

from torch_onto.nn.logarithms import log_sigmoid, logit_of_log


@pytest.mark.parametrize("requires_grad", [True, False])
def test_sure_labels_keep_their_precision(requires_grad):
    logits = torch.linspace(-200, 60, 521, requires_grad=requires_grad)
    expected = torch.from_numpy(special.log_expit(logits.detach().double().numpy())).float()
    assert_close(log_sigmoid(logits), expected, rtol=1e-5, atol=0)
    assert_close(logit_of_log(log_sigmoid(logits)), logits, rtol=1e-5, atol=1e-5)
