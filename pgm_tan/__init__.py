"""Bayesian network classifiers that rank well and give accurate probabilities.

The names in ``__all__`` are the whole public interface. They load on first use, so that the
command line can answer ``--help`` without importing pandas, numba or pgmpy.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from pgm_tan._version import __version__ as __version__

if TYPE_CHECKING:
    from pgm_tan import decisions, metrics, plots
    from pgm_tan._data.files.read import read_table
    from pgm_tan._estimators.boosted import BoostedNetwork, NetworkEnsemble
    from pgm_tan._estimators.classifier_search import ClassifierSearch
    from pgm_tan._estimators.counted import AODE, CITAN, KDB, NaiveBayes
    from pgm_tan._estimators.discretizer import Discretizer
    from pgm_tan._estimators.pgmpy_classifier import PgmpyClassifier, from_pgmpy
    from pgm_tan._estimators.registry import learn_network, load
    from pgm_tan._estimators.scorecard import Scorecard
    from pgm_tan._estimators.searches import AUCSuperParent, HillClimbingTAN, SuperParent
    from pgm_tan._evaluation.comparison import compare
    from pgm_tan._evaluation.evaluating import evaluate
    from pgm_tan._evaluation.resampling import bootstrap
    from pgm_tan._evaluation.structures import compare_structures
    from pgm_tan._report.page import report

__all__ = [
    "AODE",
    "CITAN",
    "KDB",
    "AUCSuperParent",
    "BoostedNetwork",
    "ClassifierSearch",
    "Discretizer",
    "HillClimbingTAN",
    "NaiveBayes",
    "NetworkEnsemble",
    "PgmpyClassifier",
    "Scorecard",
    "SuperParent",
    "bootstrap",
    "compare",
    "compare_structures",
    "decisions",
    "evaluate",
    "from_pgmpy",
    "learn_network",
    "load",
    "metrics",
    "plots",
    "read_table",
    "report",
]

_HOMES = {
    "AODE": "_estimators.counted",
    "AUCSuperParent": "_estimators.searches",
    "BoostedNetwork": "_estimators.boosted",
    "CITAN": "_estimators.counted",
    "ClassifierSearch": "_estimators.classifier_search",
    "Discretizer": "_estimators.discretizer",
    "HillClimbingTAN": "_estimators.searches",
    "KDB": "_estimators.counted",
    "NaiveBayes": "_estimators.counted",
    "NetworkEnsemble": "_estimators.boosted",
    "PgmpyClassifier": "_estimators.pgmpy_classifier",
    "Scorecard": "_estimators.scorecard",
    "SuperParent": "_estimators.searches",
    "bootstrap": "_evaluation.resampling",
    "compare": "_evaluation.comparison",
    "compare_structures": "_evaluation.structures",
    "evaluate": "_evaluation.evaluating",
    "from_pgmpy": "_estimators.pgmpy_classifier",
    "learn_network": "_estimators.registry",
    "load": "_estimators.registry",
    "read_table": "_data.files.read",
    "report": "_report.page",
}


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(_import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return _import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
