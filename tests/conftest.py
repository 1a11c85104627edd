import os
from dataclasses import replace

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("Agg")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


# These need some boosted network, and do not judge how accurate it is.
NEED_NO_ACCURACY = {
    "cli",
    "formats",
    "model",
    "plots",
    "report",
    "test_contract",
    "test_odd_tables",
}


def pytest_configure():
    """Two workers fill two cores, where the idle threads of numerical libraries would spin."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="module", autouse=True)
def quick_boosting(request):
    from pgm_tan import BoostedNetwork

    with pytest.MonkeyPatch.context() as patch:
        if {request.path.parent.name, request.path.stem} & NEED_NO_ACCURACY:
            changes = {"bags": ((float("inf"), 2, 8),), "rounds": 6, "graph_rounds": 2}
            patch.setattr(BoostedNetwork, "_settings", replace(BoostedNetwork._settings, **changes))
        yield


@pytest.fixture(scope="session")
def postgres():
    import databases

    with databases.postgres() as server:
        yield server
