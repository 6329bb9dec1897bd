import os
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from scripts.standin_gpu import standin_gpu
from zsl.benchmark.synthetic import SyntheticClasses


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("gpu") or "data_dir" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def gpu_or_standin(request):
    """Where there is no GPU, a test marked `gpu` runs on the stand-in."""
    needed = request.node.get_closest_marker("gpu") and not torch.cuda.is_available()
    with standin_gpu() if needed else nullcontext():
        yield


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("ZSL_DATA_DIR"):
        pytest.skip("needs ZSL_DATA_DIR")
    return Path(os.environ["ZSL_DATA_DIR"])


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZSL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def toy():
    """Twenty seen classes of twelve images, and five unseen ones that their descriptions can tell apart."""
    classes = SyntheticClasses(classes=25, width=24, traits=12, noise=0.3)
    x, y = classes.images(240)
    x_new, y_new = classes.images(100, unseen=True)
    new = classes.new_descriptions()
    return SimpleNamespace(x=x, y=y, descriptions=classes.descriptions, new=new, x_new=x_new, y_new=y_new)
