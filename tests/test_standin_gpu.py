import pytest
import torch

from scripts.standin_gpu import Counts, standin_gpu


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda x: x + torch.ones(3), "same device"),
        (lambda x: torch.ones(3)[x.long()], "same device"),
        (lambda x: x.numpy(), "to numpy"),
        (lambda x: torch.rand(3, device=x.device, generator=torch.Generator()), "generator"),
    ],
)
def test_refuses_what_cuda_refuses(fault, message):
    with standin_gpu(), pytest.raises((RuntimeError, TypeError), match=message):
        fault(torch.ones(3, device="cuda"))


@pytest.mark.parametrize(
    ("pinned", "non_blocking", "waits"), [(True, True, 0), (False, True, 1), (True, False, 1)]
)
def test_only_a_non_blocking_copy_from_pinned_memory_is_no_wait(pinned, non_blocking, waits):
    with standin_gpu() as counts:
        torch.empty(4, pin_memory=pinned)[:2].to("cuda", non_blocking=non_blocking)
    assert counts == Counts(launches=0, waits=waits, copies=1)


def test_counts_work_on_the_gpu_but_not_views_or_the_hosts_work():
    with standin_gpu() as counts:
        x = (torch.ones(2, 3) * 2).cuda()
        product = x @ x.T
        assert product.is_cuda and product[product > 0].cpu().tolist() == [12] * 4
    assert counts == Counts(launches=3, waits=3, copies=2)
