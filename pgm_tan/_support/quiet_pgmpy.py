"""Importing pgmpy without the warning that it gives of its own deprecated insides."""

import warnings
from functools import cache
from importlib import import_module


@cache
def import_pgmpy() -> None:
    """Import the parts that warn, so that neither our use of them nor the user's does."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        import_module("pgmpy.estimators")
        import_module("pgmpy.inference")
