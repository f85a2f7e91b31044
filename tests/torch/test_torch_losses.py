"""The band and interval losses in PyTorch, against NumPy and exact arithmetic."""

from functools import partial
from itertools import product

import mpmath
import numpy as np
import pytest
import torch
from numpy import inf, nan
from numpy.testing import assert_allclose
from torch.nn import functional

from tolerant_learning._data import Readings
from tolerant_learning.band._loss import excess, make_band, make_loss
from tolerant_learning.interval._noise import NOISES
from tolerant_learning.interval._objective import row_terms
from tolerant_learning.torch import band_loss, interval_loss

each_loss = pytest.mark.parametrize("loss", ["squared", "absolute", "huber"])
each_noise = pytest.mark.parametrize("noise", ["normal", "logistic"])
# Exact, narrow, wide, open below, open above, and open on both sides.
LOWER = np.array([0.3, 0.3, -1.0, -inf, 0.5, -inf])
UPPER = np.array([0.3, 0.32, 2.0, -0.5, inf, inf])


def leaf(values, dtype=torch.float64):
    return torch.tensor(values, dtype=dtype, requires_grad=True)


@each_loss
def test_band_loss_equals_numpys(loss):
    rng = np.random.default_rng(0)
    f, y, tau = *rng.normal(size=(2, 60)), rng.choice([0, 0.3, 1, inf], 60)
    gap = excess(f, make_band(y, 1.0, np.column_stack([tau, tau])))
    expected, prediction = make_loss(loss, 0.7), leaf(f)
    cost = partial(band_loss, target=leaf(y), tau=leaf(tau), loss=loss, delta=0.7)
    assert_allclose(cost(prediction, reduction="none").detach(), expected.value(gap))
    assert_allclose(cost(prediction).item(), expected.value(gap).mean())
    cost(prediction, reduction="sum").backward()
    slope = np.sign(gap) if loss == "absolute" else expected.slope(gap)
    assert_allclose(prediction.grad, slope)
    assert torch.autograd.gradcheck(cost, prediction)


def test_without_a_band_the_losses_are_pytorchs():
    f, y = torch.randn(2, 4, 3, 2, generator=torch.Generator().manual_seed(0))
    assert_allclose(band_loss(f, y, 0), functional.mse_loss(f, y) / 2, 1e-6)
    assert_allclose(band_loss(f, y, 0, loss="absolute"), functional.l1_loss(f, y), 1e-6)
    huber = functional.huber_loss(f, y, delta=0.5)
    assert_allclose(band_loss(f, y, 0, loss="huber", delta=0.5), huber, 1e-6)


@each_noise
@pytest.mark.parametrize("sigma", [0.02, 1.0, 30.0])
def test_interval_loss_equals_numpys(noise, sigma):
    f = np.random.default_rng(0).normal(scale=2, size=10 * len(LOWER))
    lower, upper = np.tile(LOWER, 10), np.tile(UPPER, 10)
    expected = row_terms(NOISES[noise], Readings(lower - f, upper - f), sigma).cost
    costs = interval_loss(
        torch.tensor(f), lower, upper, sigma, noise=noise, reduction="none"
    )
    assert_allclose(costs, expected, rtol=1e-7, atol=1e-12)


@each_noise
def test_interval_loss_passes_gradcheck(noise):
    # Predictions on a bound and at a middle meet every branch at its edge.
    f = np.array([[0.3, 0.31, 0.5, -0.5, 0.5, 0], [2, -3, 9, 4, -4, 1], [0.32] * 6])

    def costs(f, shift, sigma):
        lower, upper = torch.tensor(LOWER) + shift, torch.tensor(UPPER) + shift
        return interval_loss(f, lower, upper, sigma, noise=noise, reduction="none")

    arguments = leaf(f), leaf(0.0), leaf(np.linspace(0.5, 1.5, 6))
    assert torch.autograd.gradcheck(costs, arguments)
    assert torch.autograd.gradgradcheck(costs, arguments)


def in_many_digits(noise, lower, upper):
    """The cost and its derivatives in the prediction and in sigma, at 0 and 1."""
    sign = -1 if lower + upper > 0 else 1
    a, b = sorted([sign * mpmath.mpf(lower), sign * mpmath.mpf(upper)])
    cdf, pdf, score = mpmath.ncdf, mpmath.npdf, a
    if noise == "logistic":
        cdf, score = mpmath.sigmoid, mpmath.tanh(a / 2)

        def pdf(z):
            return cdf(z) * cdf(-z)

    if a == b:
        return -mpmath.log(pdf(a)), -sign * score, 1 - a * score
    mass, moment = cdf(b) - cdf(a), b * pdf(b) - (a * pdf(a) if a > -inf else 0)
    return -mpmath.log(mass), sign * (pdf(b) - pdf(a)) / mass, moment / mass


@each_noise
@pytest.mark.parametrize(("dtype", "error"), [("float32", 2e-5), ("float64", 1e-8)])
def test_value_and_gradients_are_accurate_at_any_distance_and_width(
    noise, dtype, error
):
    starts = [-30, -2, -0.05, 0, 0.04, 0.9, 3, 8, 40, 300, 1e4, 1e7, 1e12]
    widths = [0, 1e-20, 1e-7, 1e-3, 0.02, 0.099, 0.101, 1, 5, 100, 1e5, inf]
    bounds = np.array([(a, a + h) for a, h in product(starts, widths)], dtype)
    bounds = np.vstack([bounds, -bounds[:, ::-1]])
    with mpmath.workdps(60):
        exact = np.array([in_many_digits(noise, *b) for b in bounds.tolist()], float)
    lower, upper = torch.tensor(bounds).T
    f, sigma = torch.zeros_like(lower), torch.ones_like(lower)
    f.requires_grad_(), sigma.requires_grad_()
    costs = interval_loss(f, lower, upper, sigma, noise=noise, reduction="none")
    with torch.autograd.set_detect_anomaly(True):  # No NaN on the way, either.
        costs.sum().backward()
    found = np.column_stack([costs.detach(), f.grad, sigma.grad])
    assert_allclose(found, exact, rtol=error, atol=error, equal_nan=False)


@each_noise
@pytest.mark.parametrize("sigma", [1e-8, 1e-3, 1.0, 1e8])
def test_float32_stays_finite_when_the_bounds_round_together(noise, sigma):
    huge = torch.finfo(torch.float32).max  # Some write this for an open side.
    lower, upper = torch.tensor([*LOWER, -huge, 0]), torch.tensor([*UPPER, huge, huge])
    f = leaf(np.outer([-1e6, -50, 0, 50, 1e6], np.ones(8)), torch.float32)
    log_sigma = leaf(np.log(sigma), torch.float32)
    cost = interval_loss(f, lower.float(), upper.float(), log_sigma.exp(), noise=noise)
    cost.backward()
    assert cost.isfinite() and f.grad.isfinite().all() and log_sigma.grad.isfinite()
    assert not f.grad[:, 5].any()


@pytest.mark.parametrize(
    ("noise", "expected"),
    [
        ("normal", [-0.005495, 0.856810, 1.703571, 10.77408]),
        ("logistic", [0.043520, 0.836978, 1.067909, 11.09726]),
    ],
)
def test_a_learnt_line_and_sigma_are_those_of_survreg(noise, expected):
    x = torch.arange(1.0, 9.0, dtype=torch.float64)
    lower, upper = [-inf, 3, 1, 2.5, -inf, 7, 6, 5], [2, 4, 1, 5, 4, 8, inf, 5]
    weights = leaf([0.0, 0.0, 0.0])
    optimizer = torch.optim.LBFGS(
        [weights], max_iter=100, tolerance_change=0, line_search_fn="strong_wolfe"
    )

    def closure():
        optimizer.zero_grad()
        f, sigma = weights[0] + weights[1] * x, weights[2].exp()
        cost = interval_loss(f, lower, upper, sigma, noise=noise, reduction="sum")
        cost.backward()
        return cost

    optimizer.step(closure)
    intercept, slope, log_sigma = weights.tolist()
    found = [intercept, slope, np.exp(log_sigma), closure().item()]
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize(
    "dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64]
)
def test_dtype_and_device_are_kept(dtype, device):
    f = torch.full((4, 2), 300.0, dtype=dtype, device=device, requires_grad=True)
    y, sigma = torch.zeros_like(f), torch.ones((), device=device)
    costs = [band_loss(f, y, 1.0), interval_loss(f, y, inf, sigma, noise="logistic")]
    costs.append(interval_loss(f, -inf, y.long(), 1.0))
    sum(costs).backward()
    assert all((c.dtype, c.device, c.shape) == (dtype, f.device, ()) for c in costs)
    if device == "cpu":  # 299 squared is beyond float16, and half of it is not.
        assert_allclose([c.item() for c in costs], [299**2 / 2, 0, 45007], 0.01, 1e-9)


def test_double_precision_targets_are_not_rounded():
    target = torch.tensor([1e9 + 3], dtype=torch.float64)
    assert band_loss(torch.tensor([1e9]), target, 1.0).item() == 2


def test_a_nan_prediction_is_not_hidden():
    f = torch.tensor([nan])
    assert band_loss(f, torch.zeros(1), 1.0).isnan()
    assert all(
        interval_loss(f, 0, 1, 1, noise=noise).isnan()
        for noise in ("normal", "logistic")
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": torch.zeros(3, 1)}, r"target has shape \(3, 1\)"),
        ({"prediction": torch.zeros(3, 1)}, r"prediction's \(3, 1\)"),
        ({"tau": torch.tensor([1, -1, -1])}, r"tau must not be negative.*\[1\]"),
        ({"tau": nan}, "tau must not be negative or NaN"),
        ({"loss": "l1"}, "loss must be one of"),
        ({"loss": "huber"}, "needs delta"),
        ({"loss": "huber", "delta": 0}, "delta"),
        ({"reduction": None}, "reduction"),
    ],
)
def test_bad_arguments_of_band_loss_are_named(change, message):
    good = {"prediction": torch.zeros(3), "target": torch.zeros(3), "tau": 1.0}
    with pytest.raises(ValueError, match=message):
        band_loss(**good | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lower": torch.tensor([0, 0, 2])}, r"must not exceed upper.*\[2\]"),
        ({"upper": nan}, "An open side is -inf"),
        ({"lower": inf, "upper": inf}, "An open side is -inf"),
        ({"sigma": 0}, "sigma must be positive"),
        ({"sigma": inf}, "sigma must be positive and finite"),
        ({"sigma": torch.ones(3, 1)}, "sigma has shape"),
        ({"noise": "t"}, "noise must be one of"),
    ],
)
def test_bad_arguments_of_interval_loss_are_named(change, message):
    good = {"prediction": torch.zeros(3), "lower": 0, "upper": 1, "sigma": 1}
    with pytest.raises(ValueError, match=message):
        interval_loss(**good | change)


def test_whole_number_predictions_are_refused():
    with pytest.raises(TypeError, match="prediction must be .* not torch.int64"):
        band_loss(torch.arange(3), torch.zeros(3), 0.5)


def band_of(f, y, scale):
    return band_loss(f, y, scale, loss="huber", delta=2.0)


def interval_of(f, y, scale):
    return interval_loss(f, y, torch.where(y > 0.5, inf, y.abs()), scale)


each_function = pytest.mark.parametrize("function", [band_of, interval_of])


def batches():
    return torch.randn(2, 4, 9, generator=torch.Generator().manual_seed(0))


def value_and_slope(function, f, *others):
    f = f.clone().requires_grad_()
    cost = function(f, *others)
    return torch.cat([cost.detach()[None], *torch.autograd.grad(cost, f)])


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("kind", [torch.int64, torch.float16, torch.float64])
def test_autocast_gives_the_value_and_dtype_of_mse_loss(half, kind):
    weight, y = torch.zeros(2, 1, requires_grad=True), torch.full((4, 1), 500).to(kind)
    with torch.autocast("cpu", half):
        f = torch.ones(4, 2) @ weight
        expected = functional.mse_loss(f, y) / 2
        costs = band_loss(f, y, 0), interval_loss(f, y, y, 1) - np.log(2 * np.pi) / 2
    assert f.dtype == half and expected == 125_000
    for cost in costs:
        torch.testing.assert_close(cost, expected)
        assert (torch.autograd.grad(cost, weight, retain_graph=True)[0] == -500).all()


@each_function
@pytest.mark.parametrize("axes", [(0, 0, 0), (1, 1, 0), (0, None, None)])
def test_vmap_gives_each_members_value_and_slope(function, axes):
    arguments = [*batches(), torch.linspace(0.2, 1, 4)]
    shared = [a[0] if axis is None else a for a, axis in zip(arguments, axes)]
    members = [
        [a if axis is None else a[k] for a, axis in zip(shared, axes)] for k in range(4)
    ]
    expected = torch.stack([value_and_slope(function, *member) for member in members])
    given = [a.T if axis == 1 else a for a, axis in zip(shared, axes)]
    slopes, costs = torch.func.vmap(torch.func.grad_and_value(function), axes)(*given)
    torch.testing.assert_close(torch.column_stack([costs, slopes]), expected)


def test_nested_vmaps_name_the_faulty_member():
    f, y = batches()
    cost = torch.func.vmap(torch.func.vmap(partial(interval_loss, sigma=1.0)))
    expected = interval_loss(f, y, y + 1, 1.0, reduction="none")
    torch.testing.assert_close(cost(f, y, y + 1), expected)
    upper = y + 1
    upper[2, 7] = -inf
    with pytest.raises(ValueError, match=r"must not exceed upper.*\[2, 7\]"):
        cost(f, y, upper)


@each_function
def test_one_compiled_graph_follows_new_sizes_and_numbers(function):
    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    f, y = batches().flatten(1)
    for rows, scale in [(9, 0.5), (20, 0.7), (36, 0.9)]:
        arguments = f[:rows], y[:rows], scale
        torch.testing.assert_close(
            value_and_slope(compiled, *arguments), value_and_slope(function, *arguments)
        )


def test_a_compiled_huber_loss_follows_a_changing_delta():
    torch.compiler.reset()
    compiled = torch.compile(band_loss, fullgraph=True, backend="aot_eager")
    f, y = batches()
    for delta in 0.5, 0.7, 0.9:
        expected = functional.huber_loss(f, y, delta=delta)
        torch.testing.assert_close(
            compiled(f, y, 0, loss="huber", delta=delta), expected
        )


def test_compiled_losses_stay_in_single_precision_under_autocast():
    torch.compiler.reset()
    compiled = torch.compile(band_loss, fullgraph=True, backend="aot_eager")
    with torch.autocast("cpu", torch.float16):
        cost = compiled(torch.zeros(3, dtype=torch.float16), torch.full((3,), 500), 0)
    torch.testing.assert_close(cost, torch.tensor(125_000.0))


# The compiler imports parts of PyTorch that PyTorch itself has deprecated.
@pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")
def test_the_default_compiler_keeps_the_values_and_the_refusals():
    def both(f, y, scale):
        return band_of(f, y, scale) + interval_of(f, y, scale)

    compiled = torch.compile(both, fullgraph=True)
    f, y = batches().flatten(1)
    torch.testing.assert_close(
        value_and_slope(compiled, f, y, torch.tensor(0.1)),
        value_and_slope(both, f, y, torch.tensor(0.1)),
        rtol=1e-4,
        atol=1e-5,
    )
    with pytest.raises(ValueError, match="sigma must be positive"):
        value_and_slope(compiled, f, y, torch.tensor(0.0))


@pytest.mark.parametrize(("name", "off"), [("NARROW", 1e-6), ("FAR", 1.0)])
def test_accuracy_needs_the_constant(name, off, monkeypatch):
    monkeypatch.setattr(f"tolerant_learning.torch._losses.{name}", off)
    with pytest.raises(AssertionError):
        test_value_and_gradients_are_accurate_at_any_distance_and_width(
            "normal", "float32", 2e-5
        )
