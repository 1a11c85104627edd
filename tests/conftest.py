import gc
import os
from functools import partial

import matplotlib
import pytest
from hypothesis import HealthCheck, Phase, settings

matplotlib.use("Agg")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    phases=[Phase.explicit, Phase.generate],  # shrinking a failure would take minutes of fits
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


# These need some boosted network, and do not judge how accurate it is.
NEED_NO_ACCURACY = {
    "cli",
    "evaluation",
    "formats",
    "model",
    "plots",
    "report",
    "test_chosen_arcs",
    "test_classifier_search",
    "test_contract",
    "test_odd_tables",
}
OTHER_PROGRAMS = {"browser", "client"}  # fixtures: Chromium, and a Dask cluster


def pytest_configure():
    # Two workers fill two cores, where the idle threads of numerical libraries would spin.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # numba and pandas leave millions of objects, which each full garbage collection visits.
    gc.set_threshold(50_000, 20, 100)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if OTHER_PROGRAMS.intersection(getattr(item, "fixturenames", ())):
            item.add_marker("slow")


def shorten(patch, rounds=6, graph_rounds=2, n_bags=2):
    from pgm_tan._learning.boosting.bags import Booster
    from pgm_tan._learning.boosting.settings import Settings

    bags = ((float("inf"), n_bags, 8),)
    patch.setattr(Booster, "settings", Settings(bags, rounds, graph_rounds=graph_rounds))


@pytest.fixture(scope="module", autouse=True)
def brief_where_no_accuracy_is_needed(request):
    with pytest.MonkeyPatch.context() as patch:
        if {request.path.parent.name, request.path.stem} & NEED_NO_ACCURACY:
            shorten(patch)
        yield


@pytest.fixture
def boost_briefly(monkeypatch):
    """Give a function that lowers the rounds and the bags of every booster in one test."""
    return partial(shorten, monkeypatch)


@pytest.fixture
def eager_threads(monkeypatch):
    """Use threads even on tables too small to repay them."""
    monkeypatch.setattr("pgm_tan._support.kernels._STEPS_PER_THREAD", 1)


@pytest.fixture(scope="session")
def postgres():
    import databases

    with databases.postgres() as server:
        yield server
