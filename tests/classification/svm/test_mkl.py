import numpy as np
import pytest
import torch
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC

import zsl
from zsl import ZslError
from zsl.classification import MKL
from zsl.classification.methods.transfer.svm.mkl import RIDGE, leave_one_out_accuracy, worst_class_weights
from zsl.kernels import DSKernel, ExponentialKernel, GaussianKernel, LinearKernel

LABELS = torch.arange(6).repeat_interleave(15)


def block(seed, signal, width=10):
    random = torch.Generator().manual_seed(seed)
    means = torch.randn(6, width, generator=random)
    return signal * means[LABELS] + torch.randn(len(LABELS), width, generator=random)


def weights_of(kernel):
    return [term.weight for term in kernel.terms]


@pytest.mark.parametrize("noise_width", [3, 500])
@pytest.mark.parametrize("seed", range(3))
def test_a_noise_kernel_gets_almost_no_weight(seed, noise_width):
    x = torch.cat([block(seed, 1), 100 * block(10 + seed, 0, noise_width), block(20 + seed, 1)], 1)
    first, noise, second = weights_of(MKL(widths=[10, noise_width, 10], steps=8).fit(x, LABELS))
    assert noise < 0.01
    assert first + noise + second == pytest.approx(1)


def test_a_strong_block_outweighs_a_weak_one():
    weak, strong = weights_of(MKL(widths=[10, 10]).fit(torch.cat([block(0, 0.7), block(1, 3)], 1), LABELS))
    assert 0 < weak < 0.1 < strong


def test_the_weights_minimise_the_worst_dual_that_libsvm_finds():
    grams = torch.stack([GaussianKernel(4.0)(x, x) for x in (block(0, 1), block(1, 1))])

    def worst_dual(first):
        gram = (first * grams[0] + (1 - first) * grams[1]).double().numpy()
        svms = [SVC(kernel="precomputed", C=1, tol=1e-6).fit(gram, label == LABELS) for label in range(6)]
        duals = [(svm.dual_coef_[0], gram[np.ix_(svm.support_, svm.support_)]) for svm in svms]
        return max(abs(beta).sum() - beta @ part @ beta / 2 for beta, part in duals)

    curve = [worst_dual(first) for first in np.linspace(0, 1, 21)]
    assert min(curve[0], curve[-1]) > 1.05 * min(curve)  # neither kernel will do alone
    assert worst_dual(float(worst_class_weights(grams, LABELS, 1, 20)[0])) < 1.005 * min(curve)


def test_leave_one_out_agrees_with_refitting():
    x, labels = block(0, 0.7)[::2].double(), LABELS[::2]
    gram, right = GaussianKernel(3.0)(x, x), []
    for row in range(len(x)):
        rest = torch.arange(len(x)) != row
        ridge = KernelRidge(RIDGE, kernel="precomputed").fit(gram[rest][:, rest] + 1, np.eye(6)[labels[rest]])
        right.append(ridge.predict(gram[[row]][:, rest] + 1).argmax() == labels[row].item())
    assert 0.3 < np.mean(right) < 0.9
    assert leave_one_out_accuracy(gram, labels) == pytest.approx(np.mean(right))


def test_cross_validation_narrows_the_bandwidth_for_fine_stripes_and_leaves_a_given_one():
    angles = torch.linspace(0, 6.2, 160)
    x, stripes = torch.stack([angles.cos(), angles.sin()], 1), (angles * 2).long() % 2
    free, given = MKL([GaussianKernel(), GaussianKernel(7.0)]).fit(x, stripes).terms
    assert free.kernel.bandwidth < 0.6
    assert given.kernel.bandwidth == 7


def test_the_fitted_kernel_is_the_weighted_sum_on_unit_blocks():
    x = torch.cat([block(0, 1), block(1, 1, 4)], 1)
    fitted = MKL([LinearKernel(), ExponentialKernel()], [10, 4], steps=2, max_images=60).fit(x, LABELS)
    units = [part / part.norm(dim=1, keepdim=True) for part in x.split([10, 4], 1) for _ in range(2)]
    terms = zip(fitted.terms, units, strict=True)
    expected = sum(term.weight / (2 * term.variance) * term.kernel(unit, unit[:7]) for term, unit in terms)
    torch.testing.assert_close(fitted(x, x[:7]), expected)
    assert torch.linalg.eigvalsh(fitted(x, x)).min() > -1e-4


def test_a_model_with_mkl_survives_saving(tmp_path):
    x, descriptions = torch.cat([block(0, 1), block(1, 1)], 1), dict(enumerate(np.eye(6)))
    model = zsl.ZeroShotClassifier(image_kernel=MKL(widths=[10, 10], steps=2)).fit(x, LABELS, descriptions)
    model.save(tmp_path / "model.pt")
    before, after = (m.predict_classifiers(descriptions) for m in (model, zsl.load(tmp_path / "model.pt")))
    assert (before.predict(x) == LABELS.numpy()).mean() > 0.95
    np.testing.assert_allclose(after.decision_function(x), before.decision_function(x), atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"widths": [4, 4]}, "add up to 8"),
        ({"widths": [10, 0]}, "1 or more"),
        ({"kernels": []}, "list of kernels"),
        ({"kernels": [DSKernel()]}, "list of kernels"),
        ({"kernels": [lambda x, y: -x @ y.T]}, "positive semi-definite"),
    ],
)
def test_what_cannot_work_is_refused(settings, reason):
    with pytest.raises(ZslError, match=reason):
        MKL(**settings).fit(block(0, 1), LABELS)
