"""The work of ``evaluate`` and ``report``, and of cross-validating for ``fit``."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from pgm_tan._cli import console
from pgm_tan._evaluation.assessment import evaluate_source
from pgm_tan._evaluation.out_of_fold import evaluate_out_of_fold
from pgm_tan._evaluation.record import Evaluation, out_of_fold_text
from pgm_tan._evaluation.significance import fold_errors
from pgm_tan._evaluation.splits import Split
from pgm_tan._model.model import Model
from pgm_tan._prediction.sources import Source
from pgm_tan._report.page import write_report
from pgm_tan._support.options import require_number


@dataclass(frozen=True)
class Thresholds:
    """What a scheduled job demands of a model."""

    min_auc: float | None
    max_psi: float | None

    def __post_init__(self) -> None:
        if self.min_auc is not None:
            require_number("--min-auc", self.min_auc, at_least=0, at_most=1)
        if self.max_psi is not None:
            require_number("--max-psi", self.max_psi, at_least=0)

    def breaches(self, result: Evaluation) -> Iterator[str]:
        """Say what falls short. A figure that cannot be had is an error, and never a pass."""
        if self.min_auc is not None:
            if pd.isna(auc := result.metrics.get("auc", math.nan)):
                raise ValueError(
                    f"--min-auc needs rows of two classes or more in {result.class_counts.name!r}. "
                    "Name the class column with --target, or use --max-psi."
                )
            if auc < self.min_auc:
                yield f"The AUC is {auc:.3f}, under --min-auc {self.min_auc:g}."
        if self.max_psi is not None:
            if result.drift["psi"].isna().all():
                raise ValueError("--max-psi needs counts that this model lacks. Fit it again.")
            columns = ((f"column {name!r}", psi) for name, psi in result.drift["psi"].items())
            for name, psi in [("the score", result.score_psi), *columns]:
                if psi > self.max_psi:
                    yield f"The PSI of {name} is {psi:.3f}, over --max-psi {self.max_psi:g}."


@dataclass(frozen=True)
class Validation:
    """How ``fit`` judges its model on the training table, and where it writes the page."""

    split: Split
    positive: str | None
    page: Path | None

    @classmethod
    def of(
        cls, rows: pd.DataFrame, target: str, split: Split, positive: str | None, page: Path | None
    ) -> "Validation":
        """Refuse folds that cannot be made, before any time goes into fitting."""
        split.folds(rows, pd.factorize(rows[target])[0], target)
        return cls(split, positive, page)

    def run(self, classifier: Any, model: Model, rows: pd.DataFrame, name: str) -> Evaluation:
        """Refit a fitted classifier in each fold."""
        verbose = int(sys.stderr.isatty())
        result = evaluate_out_of_fold(classifier, rows, self.split, self.positive, verbose)
        if self.page is not None:
            _save(model, result, self.page, name)
        return result


def evaluate(
    source: Source, target: str | None, positive: str | None, thresholds: Thresholds, as_json: bool
) -> bool:
    """Print an evaluation, and tell whether it keeps within the thresholds."""
    result = evaluate_source(source, positive, needs_labels=target is not None)
    breaches = list(thresholds.breaches(result))
    if as_json:
        console.say_json(_as_json(result) | {"breaches": breaches})
    else:
        console.say(str(result))
    for breach in breaches:
        console.note(f"Failed: {breach}")
    return not breaches


def report(
    source: Source, target: str | None, positive: str | None, output: Path, name: str
) -> None:
    """Write the page of a model on some rows."""
    result = evaluate_source(source, positive, needs_labels=target is not None)
    _save(source.model, result, output, name)


def validation_facts(result: Evaluation | None) -> dict[str, Any]:
    """Give the folds' means with their errors, and the checks, for JSON."""
    if result is None:
        return {"cross_validated": None}
    means, errors = result._folds.mean(), fold_errors(result._folds)
    figures: dict[str, float] = {}
    for name in ("auc", "accuracy", "log_loss", "brier"):
        figures |= {name: means[name], f"{name}_se": errors[name]}
    return {"cross_validated": _with_nulls(figures), "checks": _checks(result)}


def say_validation(result: Evaluation) -> None:
    """Print the out-of-fold figures and the checks."""
    console.say(out_of_fold_text(result))


def _save(model: Model, result: Evaluation, path: Path, name: str) -> None:
    write_report(model, result, path, name)
    console.note(f"Saved {path}")


def _as_json(result: Evaluation) -> dict[str, Any]:
    counts = result.class_counts
    return {
        "n_rows": result.n_rows,
        "class_counts": [{"class": label, "rows": int(n)} for label, n in counts.items()],
        "positive": result.positive,
        "metrics": _with_nulls(result.metrics),
        "gains": console.records(result.gains),
        "calibration": console.records(result.calibration),
        "drift": console.records(result.drift.reset_index()),
        **_with_nulls({"score_psi": result.score_psi}),
        "checks": _checks(result),
    }


def _checks(result: Evaluation) -> list[dict[str, Any]]:
    return [check._asdict() for check in result.checks]


def _with_nulls(figures: dict[str, float]) -> dict[str, float | None]:
    return {name: None if pd.isna(value) else float(value) for name, value in figures.items()}
