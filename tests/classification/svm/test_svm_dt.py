import pytest
import torch
from torch.nn.functional import normalize

from zsl import SVMDT, ConvergenceWarning, ZeroShotClassifier, ZslError
from zsl.benchmark.peers import dense_qpth, osqp
from zsl.benchmark.synthetic import SyntheticClasses
from zsl.classification.methods.transfer.svm import svm_dt, svm_dt_exact
from zsl.kernels import ExponentialKernel, GaussianKernel, LinearKernel

pytestmark = pytest.mark.filterwarnings("error::zsl.ConvergenceWarning")


def problem(n=80, m=3, seed=0, kernel=None, dtype=torch.float64, width=10, copies=1):
    generator = torch.Generator().manual_seed(seed)
    x = normalize(torch.randn(n // copies, width, generator=generator, dtype=dtype)).repeat(copies, 1)
    return (kernel or GaussianKernel())(x, x), torch.randn(m, n, generator=generator, dtype=dtype) / 4


def objective(gram, beta_dt, beta, zeta):
    gram, beta_dt, beta = gram.double(), beta_dt.double(), beta.double()
    return (((beta - zeta * beta_dt) @ gram + gram.diagonal()) * beta).sum(1)


def alignment(gram, beta_dt, beta):
    return (beta_dt @ gram * beta).sum(1)


def attainable(gram, beta_dt, cap):
    return -cap * (beta_dt @ gram).topk(round(1 / cap), largest=False).values.sum(1)


@pytest.mark.parametrize("peer", [dense_qpth, osqp])
@pytest.mark.parametrize("constraint", ["absent", "slack", "binding"])
def test_agrees_with_outside_solvers(peer, constraint):
    gram, beta_dt = problem()
    free = alignment(gram, beta_dt, SVMDT()(gram, beta_dt))
    # Only the weakest class is pushed, so one batch holds binding and slack rows.
    binding = (free.min() + attainable(gram, beta_dt, 0.1).min()) / 2
    least = {"absent": None, "slack": float(free.min()) - 1, "binding": float(binding)}[constraint]
    beta = SVMDT(l=least)(gram, beta_dt)
    torch.testing.assert_close(beta, peer(gram, beta_dt, 0.1, 0.1, least), atol=1e-5, rtol=0)
    if constraint == "binding":
        assert alignment(gram, beta_dt, beta).min() == pytest.approx(least, abs=1e-7)
        assert least > free.min() + 1e-3


@pytest.mark.parametrize("seed", range(24))
def test_is_feasible_and_optimal_on_awkward_problems(seed):
    kernel = [GaussianKernel(), ExponentialKernel(), LinearKernel(), GaussianKernel(0.1)][seed % 4]
    dtype, copies = [torch.float64, torch.float32][seed // 4 % 2], 1 + seed // 8
    gram, beta_dt = problem(60, 2, seed, kernel, dtype, width=[3, 12][seed % 5 % 2], copies=copies)
    cap, zeta = [8 / 60, 0.021, 0.9][seed % 3], [0.0, 0.1, 0.5, 30.0, 3.0][seed % 5]
    beta = SVMDT(C=cap, zeta=zeta)(gram, beta_dt)
    assert beta.dtype == dtype
    assert beta.max() <= 0 and beta.min() >= -cap - 1e-7
    torch.testing.assert_close(beta.sum(1), -torch.ones(2, dtype=dtype), atol=1e-5, rtol=0)
    best = objective(gram, beta_dt, osqp(gram + 1e-6 * torch.eye(60), beta_dt, cap, zeta, tol=1e-7), zeta)
    torch.testing.assert_close(objective(gram, beta_dt, beta, zeta), best, atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("share", [0.1, 0.9, 0.999])
@pytest.mark.parametrize("seed", range(3))
def test_meets_l_up_to_what_is_attainable(share, seed):
    gram, beta_dt = problem(m=1, seed=seed, dtype=torch.float32)
    free = alignment(gram, beta_dt, SVMDT()(gram, beta_dt))
    least = float(free.lerp(attainable(gram, beta_dt, 0.1), share))
    beta = SVMDT(l=least)(gram, beta_dt)
    assert float(alignment(gram, beta_dt, beta)) == pytest.approx(least, abs=1e-5)
    torch.testing.assert_close(beta.double(), dense_qpth(gram, beta_dt, 0.1, 0.1, least), atol=2e-4, rtol=0)


@pytest.mark.parametrize("binding", [False, True])
def test_gradients_agree_with_finite_differences(binding):
    gram, beta_dt = problem(n=30, m=2)
    free = alignment(gram, beta_dt, SVMDT(C=0.1, zeta=0.3)(gram, beta_dt))
    least = float(free.min() + attainable(gram, beta_dt, 0.1).min()) / 2 if binding else None

    def layer(gram, beta_dt, zeta):
        return SVMDT(C=0.1, zeta=zeta, l=least)((gram + gram.T) / 2, beta_dt)

    inputs = [value.requires_grad_() for value in (gram, beta_dt, torch.tensor(0.3, dtype=torch.float64))]
    torch.manual_seed(0)
    assert torch.autograd.gradcheck(layer, inputs, eps=1e-5, atol=1e-5, fast_mode=True)
    (layer(*inputs) * torch.arange(30)).sum().backward()
    assert gram.grad.abs().max() > 1e-2 and beta_dt.grad.abs().max() > 1e-2


def test_anchored_adds_the_prediction_back_with_its_bias():
    gram, beta_dt = problem()
    whole = torch.cat([beta_dt, torch.tensor([[1.0], [2.0], [3.0]])], 1)
    plain, anchored = (SVMDT(zeta=0.5, anchored=form).adjust(gram, whole) for form in (False, True))
    assert not plain[:, -1].any()
    torch.testing.assert_close(anchored, plain + 0.25 * whole)


@pytest.mark.parametrize(("enough", "share"), [(160, 0.25), (80, 1), (40, 1)])
def test_few_images_damp_the_anchored_correction(monkeypatch, enough, share):
    monkeypatch.setattr(svm_dt, "ENOUGH_IMAGES", enough)
    gram, beta_dt = problem()
    expected = share * SVMDT(zeta=0.5)(gram, beta_dt) + 0.25 * beta_dt
    whole = torch.nn.functional.pad(beta_dt, (0, 1))
    found = SVMDT(zeta=0.5, anchored=True).adjust(gram, whole, damped=True)
    torch.testing.assert_close(found[:, :-1], expected)


@pytest.mark.parametrize("images_a_class", [1, 2])
def test_anchored_is_as_accurate_as_dt_with_one_or_two_images_a_class(images_a_class):
    classes = SyntheticClasses(classes=40, width=32, traits=16, noise=0.6)
    x, y = classes.images(400, unseen=True)
    model = ZeroShotClassifier().fit(*classes.images(32 * images_a_class), classes.descriptions)

    def accuracy(layer):
        new = model.with_adjustment(layer).predict_classifiers(classes.new_descriptions())
        return (new.predict(x) == y).mean()

    assert accuracy(None) > 0.6
    assert min(accuracy(SVMDT(zeta=zeta, anchored=True)) for zeta in (0.1, 0.5)) > accuracy(None) - 0.03


@pytest.mark.parametrize("scale", [1e-20, 3e-4, 7.0, 1e20])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_scale_of_the_kernel_changes_nothing(scale, dtype):
    gram, beta_dt = problem(m=1, dtype=dtype)
    least = float(attainable(gram, beta_dt, 0.1)) - 0.05
    scaled = SVMDT(l=least * scale)(gram * scale, beta_dt)
    torch.testing.assert_close(scaled, SVMDT(l=least)(gram, beta_dt), atol=1e-4, rtol=0)


def test_a_gram_matrix_of_zeros_is_refused_and_one_of_ones_is_solved():
    _, beta_dt = problem()
    for gram, word in (torch.zeros(80, 80), "zero"), (-torch.eye(80), "negative"):
        with pytest.raises(ZslError, match=f"diagonal is {word}.* Check the image kernel"):
            SVMDT()(gram, beta_dt)
    beta = SVMDT()(torch.ones(80, 80), beta_dt)  # every feasible β is optimal
    assert beta.max() <= 0 and beta.min() >= -0.1
    torch.testing.assert_close(beta.sum(1), -torch.ones(3).double())


def test_a_poor_screening_is_repaired(monkeypatch):
    gram, beta_dt = problem()
    expected = SVMDT()(gram, beta_dt)

    def vertex(qp, gram):
        start = qp.cheapest(qp.linear)
        return start, qp.gradient(start)

    monkeypatch.setattr(svm_dt, "screen", vertex)
    torch.testing.assert_close(SVMDT()(gram, beta_dt), expected, atol=1e-6, rtol=0)
    monkeypatch.setattr(svm_dt_exact, "MAX_ROUNDS", 1)
    with pytest.warns(ConvergenceWarning, match="SVM-DT has not converged"):
        SVMDT()(gram, beta_dt)


def test_small_batches_give_the_same(monkeypatch):
    gram, beta_dt = problem(m=5)
    expected = SVMDT()(gram, beta_dt)
    monkeypatch.setattr(svm_dt_exact, "BATCH_ELEMENTS", 1)
    monkeypatch.setattr(svm_dt, "PROBLEMS_AT_A_TIME", 3)
    with torch.inference_mode():
        torch.testing.assert_close(SVMDT()(gram, beta_dt), expected, atol=1e-6, rtol=0)


def test_the_smallest_c_and_the_fewest_images():
    gram, beta_dt = problem()
    torch.testing.assert_close(SVMDT(C=1 / 80)(gram, beta_dt), torch.full_like(beta_dt, -1 / 80))
    gram, beta_dt = problem(n=2)
    torch.testing.assert_close(SVMDT()(gram, beta_dt), osqp(gram, beta_dt, 4, 0.1), atol=1e-6, rtol=0)


def test_an_infeasible_c_or_l_is_refused():
    gram, beta_dt = problem()
    with pytest.raises(ZslError, match=r"C × N must be at least 1\. Raise C to 0\.0125"):
        SVMDT(C=0.01)(gram, beta_dt)
    with pytest.raises(ZslError, match="Lower l"):
        SVMDT(l=float(attainable(gram, beta_dt, 0.1).min()) + 1e-4)(gram, beta_dt)


@pytest.mark.parametrize("settings", [{"C": 0}, {"C": "a"}, {"zeta": -1}, {"l": float("nan")}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(ZslError, match=f"{next(iter(settings))} must be a number"):
        SVMDT(**settings)


def test_bad_inputs_are_refused():
    gram, beta_dt = problem()
    with pytest.raises(ZslError, match="without the bias"):
        SVMDT()(gram, beta_dt[:, 1:])
    with pytest.raises(ZslError, match="NaN or infinity in its coefficients"):
        SVMDT()(gram, beta_dt * torch.nan)


@pytest.mark.gpu
def test_the_gpu_agrees_with_the_cpu():
    gram, beta_dt = problem(n=400, m=8, dtype=torch.float32)
    beta = SVMDT()(gram.cuda(), beta_dt.cuda())
    assert beta.is_cuda
    torch.testing.assert_close(beta.cpu(), SVMDT()(gram, beta_dt), atol=1e-5, rtol=0)
