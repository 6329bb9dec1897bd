import pytest
import torch

from zsl.priors import fit_map


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_a_linear_model_gets_the_closed_form_in_any_mode(mode):
    x, y = torch.randn(20, 4, generator=torch.Generator().manual_seed(0)).double().split([3, 1], 1)
    mean, deviation = torch.tensor([[1.0, -2.0, 0.5], [0.1, 1.0, 3.0]]).double()
    exact = torch.linalg.solve(x.T @ x + deviation.pow(-2).diag(), x.T @ y[:, 0] + mean / deviation**2)
    with mode():
        found = fit_map(lambda w: (x @ w - y[:, 0]).square().sum() / 2, mean.clone(), deviation)
    torch.testing.assert_close(found, exact, atol=1e-4, rtol=0)


def test_bounds_hold_and_a_deviation_of_zero_pins_a_weight():
    wanted, deviation = torch.tensor([[-5.0, 5.0], [5.0, 1.0]]), torch.tensor([[1.0, 1.0], [0.0, 1.0]])
    found = fit_map(
        lambda w: (w - wanted).square().sum() / 2, torch.zeros(2, 2), deviation, lowest=0, highest=2
    )
    torch.testing.assert_close(found, torch.tensor([[0.0, 2.0], [0.0, 0.5]]), atol=1e-3, rtol=0)
