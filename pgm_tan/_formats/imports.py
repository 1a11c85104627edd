"""pgmpy takes seconds to import, so that waits until a network is asked for."""

import warnings
from functools import cache
from importlib import import_module


@cache
def import_pgmpy() -> None:
    """Import the parts of pgmpy that warn of their own deprecated insides, which we never use."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        import_module("pgmpy.estimators")
        import_module("pgmpy.inference")
