"""The learners by name. Each is imported on use, so that ``--help`` can list them at once."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def _maker(module: str, kind: str, *arguments: str) -> Callable[[], Any]:
    return lambda: getattr(import_module(f".{module}", __package__), kind)(*arguments)


LEARNERS = {
    "nb": _maker("counted", "NaiveBayes"),
    "ci-tan": _maker("counted", "CITAN"),
    "sp": _maker("searches", "SuperParent"),
    "auc-sp": _maker("searches", "AUCSuperParent"),
    "hc-tan": _maker("searches", "HillClimbingTAN"),
    "kdb": _maker("counted", "KDB"),
    "aode": _maker("counted", "AODE"),
    "boosted": _maker("boosted", "BoostedNetwork"),
    "scorecard": _maker("scorecard", "Scorecard"),
    "ensemble": _maker("boosted", "NetworkEnsemble"),
    "pgmpy-tan": _maker("pgmpy_classifier", "PgmpyClassifier", "tan"),
    "pgmpy-chow-liu": _maker("pgmpy_classifier", "PgmpyClassifier", "chow-liu"),
    "pgmpy-hc": _maker("pgmpy_classifier", "PgmpyClassifier", "hc"),
    "pgmpy-pc": _maker("pgmpy_classifier", "PgmpyClassifier", "pc"),
}
