"""lstm_cell and gru_cell."""

import numpy as np
import pytest

import fastact as fa
from helpers import assert_close, assert_same_bits, normal, with_oracle
from reference import cells
from reference.differences import gradient
from reference.errors import assert_within

pytestmark = pytest.mark.usefixtures("quiet_oracle")


def arrays(shape, blocks, dtype=np.float64, sigma=1):
    shapes = [(*shape[:-1], shape[-1] * count) for count in blocks]
    return [normal(own, dtype, seed, sigma) for seed, own in enumerate(shapes)]


def lstm(grad_h, grad_c, gates, c):
    return *fa.lstm_cell(gates, c), *fa.lstm_cell_backward(grad_h, grad_c, gates=gates, c=c)


def gru(grad, input_gates, hidden_gates, h):
    inputs = {"input_gates": input_gates, "hidden_gates": hidden_gates, "h": h}
    return fa.gru_cell(**inputs), *fa.gru_cell_backward(grad, **inputs)


BLOCKS = {lstm: (1, 1, 4, 1), gru: (1, 3, 3, 1)}
both_cells = pytest.mark.parametrize("cell", BLOCKS, ids=lambda cell: cell.__name__)


@both_cells
@with_oracle
@pytest.mark.parametrize("sigma", [1e-4, 1, 8, 300])
def test_within_the_bound(cell, dtype, sigma):
    for shape in [(1,), (50, 3), (2, 3, 67), (3, 1030)]:
        inputs = arrays(shape, BLOCKS[cell], dtype, sigma)
        for got, expected in zip(
            cell(*inputs), getattr(cells, cell.__name__)(*inputs), strict=True
        ):
            assert_within(got, *expected)


def test_infinite_gates_are_wide_open_or_shut():
    inf, one = np.inf, np.ones(1)
    results = lstm(one, one, [-inf, inf, inf, inf], [50])
    assert [each.tolist() for each in results] == [[1], [50], [0, 0, 0, 0], [1]]
    results = gru(one, [inf, -inf, -inf], [0, 0, 1], [5])
    assert [each.tolist() for each in results] == [[-1], [0, 0, 0], [0, 0, 0], [0]]


@both_cells
def test_a_nan_stays_in_its_own_unit(cell):
    clean = arrays((40,), BLOCKS[cell], np.float32)
    for index in range(2 if cell is lstm else 1, 4):
        for block in range(BLOCKS[cell][index]):
            inputs = [each.copy() for each in clean]
            inputs[index][40 * block + 7] = np.nan
            h_next, *_, grad_gates, _ = cell(*inputs)
            assert np.flatnonzero(np.isnan(h_next)).tolist() == [7]
            assert set(np.flatnonzero(np.isnan(grad_gates)) % 40) == {7}


@both_cells
def test_every_result_may_overwrite_an_input_at_once(cell):
    a, b, gates, state = inputs = arrays((9, 600), BLOCKS[cell], np.float32)
    expected = cell(*inputs)
    if cell is lstm:
        got = fa.lstm_cell_backward(a, b, gates=gates, c=state, out=(gates, b))
    else:
        got = fa.gru_cell_backward(a, input_gates=b, hidden_gates=gates, h=state, out=(b, gates, a))
    assert_same_bits(got, expected[-len(got) :])


def test_out_may_be_a_part_of_the_gates():
    gates, c = arrays((9, 70), (4, 1))
    expected = fa.lstm_cell(gates, c)
    assert_same_bits(fa.lstm_cell(gates, c, out=(gates[:, 70:140], gates[:, :70])), expected)


def test_gates_of_the_wrong_width_are_refused():
    with pytest.raises(ValueError, match=r"gates has shape \(2, 9\), but must have 4 times"):
        fa.lstm_cell(np.ones((2, 9)), np.ones((2, 3)))
    with pytest.raises(ValueError, match=r"input_gates has shape \(3,\), but must have 3 times"):
        fa.gru_cell(np.ones(3), np.ones(3), 1.0)
    with pytest.raises(TypeError, match=r"out must be a tuple of 2 arrays: \(h_next, c_next\)"):
        fa.lstm_cell(np.ones(4), np.ones(1), out=np.ones(1))


@both_cells
def test_against_finite_differences(cell):
    inputs = arrays((2, 3), BLOCKS[cell])
    count = 2 if cell is lstm else 1  # of the forward results, and so of their gradients
    for k, got in enumerate(cell(*inputs)[count:], start=count):

        def loss(moved, k=k):
            results = cell(*inputs[:k], moved, *inputs[k + 1 :])
            return np.vdot(results[:count], inputs[:count])

        np.testing.assert_allclose(got, gradient(loss, inputs[k]), atol=1e-8)


def test_the_lstm_against_pytorch():
    """With the identity for its input weights, PyTorch's cell takes the gates themselves."""
    torch = pytest.importorskip("torch")
    inputs = arrays((5, 20), BLOCKS[lstm])
    grad_h, grad_c, gates, c = (torch.tensor(each, requires_grad=True) for each in inputs)
    cell = torch.nn.LSTMCell(80, 20, bias=False, dtype=torch.float64)
    torch.nn.init.eye_(cell.weight_ih)
    results = cell(gates, (torch.zeros_like(c), c))
    expected = *results, *torch.autograd.grad(results, (gates, c), (grad_h, grad_c))
    assert_close(lstm(*inputs), tuple(each.detach().numpy() for each in expected))


def test_the_gru_against_pytorch():
    torch = pytest.importorskip("torch")
    grad, input_gates, _, h = arrays((5, 20), BLOCKS[gru])
    weight = normal((60, 20), np.float64, 9, sigma=0.3)
    h_next, grad_input, grad_hidden, grad_h = gru(grad, input_gates, h @ weight.T, h)
    cell = torch.nn.GRUCell(60, 20, bias=False, dtype=torch.float64)
    cell.load_state_dict({"weight_ih": torch.eye(60), "weight_hh": torch.tensor(weight)})
    tensors = [torch.tensor(each, requires_grad=True) for each in (input_gates, h)]
    result = cell(*tensors)
    expected = result, *torch.autograd.grad(result, [*tensors, cell.weight_hh], torch.tensor(grad))
    got = h_next, grad_input, grad_h + grad_hidden @ weight, grad_hidden.T @ h
    assert_close(got, tuple(each.detach().numpy() for each in expected))
