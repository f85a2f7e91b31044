"""The penalty in PyTorch, against NumPy, finite differences and awkward tensors."""

import doctest

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from torch import nn

import tolerant_learning.torch
from tolerant_learning import instability
from tolerant_learning.stability._penalty import instability_terms
from tolerant_learning.torch import instability_penalty


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def network(features, outputs):
    return nn.Sequential(nn.Linear(features, 7), nn.Tanh(), nn.Linear(7, outputs))


def test_the_examples_in_docstrings_run():
    runner = doctest.DocTestRunner()
    for name in tolerant_learning.torch.__all__:
        (example,) = doctest.DocTestFinder().find(
            getattr(tolerant_learning.torch, name)
        )
        assert runner.run(example).attempted > 0
    assert runner.failures == 0


@pytest.mark.parametrize("shape", [(), (3,), (4, 2), (2, 3, 3)])
@pytest.mark.parametrize("outputs", [1, 2, 5])
def test_terms_equal_numpys_for_inputs_of_any_shape(shape, outputs):
    model = network(int(np.prod(shape)), outputs).double()
    x = torch.randn(6, *shape, dtype=torch.float64, requires_grad=True)
    flat = x.reshape(6, -1)

    def posterior(row):
        if outputs == 1:
            return torch.cat([torch.sigmoid(-model(row)), torch.sigmoid(model(row))])
        return model(row).softmax(dim=0)

    slopes = [torch.autograd.functional.jacobian(posterior, row) for row in flat]
    chances = np.stack([posterior(row).detach() for row in flat])
    expected = instability_terms(chances, np.stack(slopes), 40.0)
    assert expected.max() > 0.01
    for reduction, reduce in {"none": np.array, "sum": np.sum, "mean": np.mean}.items():
        terms = instability_penalty(model(flat), x, 40.0, reduction=reduction)
        assert_allclose(terms.detach(), reduce(expected), rtol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
def test_terms_equal_instability_of_a_fitted_classifier(classes):
    X, y = load_iris(return_X_y=True)
    model = LogisticRegression(C=0.1).fit(X, y.clip(max=classes - 1))
    x = torch.tensor(X, requires_grad=True)
    logits = x @ torch.tensor(model.coef_).T + torch.tensor(model.intercept_)
    terms = instability_penalty(logits.squeeze(1), x, 2.0, reduction="none")
    assert_allclose(terms.detach(), instability(model, X, 2.0), atol=1e-6)


@pytest.mark.parametrize("outputs", [1, 3])
def test_gradcheck_in_the_weights_and_the_images(outputs):
    shapes = (3, 1, 3, 3), (2, 1, 2, 2), (8, outputs)
    tensors = [torch.randn(s, dtype=torch.float64, requires_grad=True) for s in shapes]

    def terms(images, kernel, head):
        logits = torch.conv2d(images, kernel / 2).tanh().flatten(1) @ head / 2
        return instability_penalty(logits, images, 2.0, reduction="none")

    assert terms(*tensors).max() > 0.1
    assert torch.autograd.gradcheck(terms, tensors)


@pytest.mark.parametrize("signs", [[2.0], [-1.0, 1.0]])
def test_a_row_on_the_boundary_pays_the_most(signs):
    x = torch.zeros(1, 1, requires_grad=True)
    penalty = instability_penalty(x * torch.tensor(signs), x, 1.0)
    assert_allclose(penalty.item(), np.exp(-2 / 2**2), rtol=1e-6)


@pytest.mark.parametrize("outputs", [1, 4])
@pytest.mark.parametrize("lam", [0, 1e-20, 1.0, 1e6])
@pytest.mark.parametrize("scale", [0, 1e-30, 1e-10, 1, 30, 1e4, 1e12, 1e25])
def test_float32_stays_finite_from_flat_to_saturated(scale, lam, outputs):
    weight = (scale * torch.randn(3, outputs)).requires_grad_()
    x = torch.cat([torch.randn(50, 3), torch.zeros(1, 3)]).requires_grad_()
    terms = instability_penalty(x @ weight, x, lam, reduction="none")
    terms.sum().backward()
    assert ((terms >= 0) & (terms <= 1)).all()
    assert weight.grad.isfinite().all() and x.grad.isfinite().all()
    if scale == 0 or lam == 0:
        assert not terms.any() and not weight.grad.any()


def test_a_masked_class_is_the_same_as_none():
    model, x = network(3, 4), torch.randn(5, 3, requires_grad=True)
    masked = model(x) + torch.tensor([0, 0, 0, -torch.inf])
    penalties = [instability_penalty(z, x, 5.0) for z in (masked, model(x)[:, :3])]
    slopes = [torch.autograd.grad(p, model[0].weight)[0] for p in penalties]
    assert_allclose(*slopes, atol=1e-7, equal_nan=False)


def test_nan_logits_are_not_hidden():
    x = torch.ones(2, 2, requires_grad=True)
    assert instability_penalty(x * torch.nan, x, 1.0).isnan()


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize(
    "dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64]
)
def test_dtype_and_device_are_kept(dtype, device):
    model = network(3, 1).to(device, dtype)
    x = torch.randn(5, 3).to(device, dtype).requires_grad_()
    penalty = instability_penalty(model(x), x, 1000.0)
    penalty.backward()
    assert (penalty.dtype, penalty.device, penalty.shape) == (dtype, x.device, ())
    assert device == "meta" or model[0].weight.grad.isfinite().all()


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_autocast_changes_little(half):
    model, x = network(3, 2), torch.randn(50, 3, requires_grad=True)
    with torch.autocast("cpu", half):
        mixed = instability_penalty(model(x), x, 8.0)
        inner = model[0](x)
        of_inner = instability_penalty(model[1:](inner), inner, 8.0)
    assert inner.dtype == half and mixed.dtype == of_inner.dtype == torch.float32
    assert_allclose(mixed.item(), instability_penalty(model(x), x, 8.0).item(), 0.03)


def test_the_call_leaves_no_gradients_behind():
    model, x = network(3, 2), torch.randn(5, 3, requires_grad=True)
    instability_penalty(model(x), x, 1.0)
    assert x.grad is None and all(p.grad is None for p in model.parameters())


def test_batch_norm_in_evaluation_mode_keeps_the_rows_apart():
    model = nn.Sequential(
        nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, 2)
    )
    x = torch.randn(10, 3, requires_grad=True)
    loss = model.train()(x).square().mean()
    terms = instability_penalty(model.eval()(x), x, 5.0, reduction="none")
    (loss + terms.mean()).backward()  # The chapter's recipe.
    alone = [instability_penalty(model(row), row, 5.0).item() for row in x.split(1)]
    assert_allclose(terms.detach(), alone, rtol=1e-4)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_call_with_gradients_off_says_what_to_do(mode):
    model, x = network(3, 2), torch.randn(5, 3, requires_grad=True)
    with mode():
        logits = model(x)
        with pytest.raises(RuntimeError, match=r"out of torch\.no_grad"):
            instability_penalty(logits, x, 1.0)
    with pytest.raises(ValueError, match=r"outside torch\.no_grad"):
        instability_penalty(logits, x, 1.0)


def test_inputs_outside_the_graph_say_what_to_do():
    model, x = network(3, 2), torch.randn(5, 3)
    logits = model(x)
    with pytest.raises(ValueError, match=r"Call inputs\.requires_grad_\(\) before"):
        instability_penalty(logits, x, 1.0)
    with pytest.raises(ValueError, match=r"requires_grad_\(\) first"):
        instability_penalty(logits, x.requires_grad_(), 1.0)
    with pytest.raises(ValueError, match="not a slice"):
        instability_penalty(model(x)[:2], x[:2], 1.0)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"inputs": torch.zeros(5, 3, dtype=torch.long)}, TypeError, "embeddings"),
        ({"inputs": np.zeros((5, 3))}, TypeError, "inputs must be .* not ndarray"),
        ({"logits": network(3, 2)}, TypeError, "logits must be .* not Sequential"),
        ({"logits": torch.zeros(4, 2)}, ValueError, r"not \(4, 2\) and \(5, 3\)"),
        ({"logits": torch.zeros(5, 2, 2)}, ValueError, r"\(rows, classes\)"),
        ({"lam": -1.0}, ValueError, "lam"),
        ({"lam": np.nan}, ValueError, "lam"),
        ({"reduction": "max"}, ValueError, "reduction"),
    ],
)
def test_bad_arguments_are_named(change, error, message):
    x = torch.randn(5, 3, requires_grad=True)
    with pytest.raises(error, match=message):
        instability_penalty(**{"logits": 2 * x, "inputs": x, "lam": 1.0} | change)


def test_a_confident_row_needs_the_floor(monkeypatch):
    def slope():
        weight = torch.ones(1, requires_grad=True)
        rows = torch.tensor([200.0], requires_grad=True)
        penalty = instability_penalty(weight * rows, rows, 1.0)
        return torch.autograd.grad(penalty, weight)[0]

    assert slope() == 0
    monkeypatch.setattr("tolerant_learning.torch._penalty.LEAST_STEEPNESS", 0)
    assert slope().isnan()
