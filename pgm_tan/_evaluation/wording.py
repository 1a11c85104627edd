"""An evaluation as text."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import pandas as pd

from pgm_tan._support.messages import printable

if TYPE_CHECKING:
    from pgm_tan._evaluation.record import Evaluation

_WIDTH = 100
_MOST_COLUMNS, _MOST_CLASSES, _MOST_ALIKE = 10, 8, 3


def as_text(result: Evaluation) -> str:
    """Give the rows, the figures, the drift and the checks, in that order."""
    parts = [_rows(result), _figures(result), _tenths(result), _drift(result), checks_text(result)]
    return "\n\n".join(filter(None, parts))


def out_of_fold_text(result: Evaluation) -> str:
    """Give what cross-validation found: the AUC, by period if there are such, and the checks."""
    m = {name: _number(value) for name, value in result.metrics.items()}
    lines = [f"Cross-validated AUC: {m['auc']} ± {m['auc_se']} ({result._split})"]
    if not result.drift.empty:
        lines.append(f"AUC by period: {', '.join(map(_number, result._folds['auc']))}")
    lines.append(f"Log loss: {m['log_loss']} (base rate {m['base_log_loss']})")
    return "\n".join([*lines, checks_text(result)])


def checks_text(result: Evaluation) -> str:
    """List each finding with its remedy, and only name the columns past the first few alike."""
    lines = []
    for name in dict.fromkeys(check.name for check in result.checks):
        alike = [check for check in result.checks if check.name == name]
        lines += [f"{check.finding} {check.remedy}" for check in alike[:_MOST_ALIKE]]
        if others := [repr(check.column) for check in alike[_MOST_ALIKE:]]:
            lines.append(f"The same goes for {', '.join(others)}.")
    bullets = (
        textwrap.fill(
            printable(line),
            _WIDTH,
            initial_indent="- ",
            subsequent_indent="  ",
            break_on_hyphens=False,
        )
        for line in lines
    )
    return "\n".join(["Checks:", *bullets]) if lines else "Checks: nothing found."


def _rows(result: Evaluation) -> str:
    counts, target = result.class_counts, result.class_counts.name
    if not result.metrics:
        return (
            f"{result.n_rows:,} rows, with no labels in a column {target!r}: drift alone.\n"
            "If the class column has another name, give it with --target (target=)."
        )
    shown = [f"{count:,} {printable(label)}" for label, count in counts.items()][:_MOST_CLASSES]
    shown += [f"{len(counts) - _MOST_CLASSES} more classes"] * (len(counts) > _MOST_CLASSES)
    shown += [f"{result.n_rows - counts.sum():,} without a class"] * int(
        result.n_rows > counts.sum()
    )
    return f"{result.n_rows:,} rows, by {printable(target)}: {', '.join(shown)}"


def _figures(result: Evaluation) -> str:
    if not result.metrics:
        return ""
    m = {name: _number(value) for name, value in result.metrics.items()}
    share = result.gains["response"].iloc[-1] if len(result.gains) else 0
    return "\n".join(
        [
            f"AUC                {m['auc']}  (95% interval {m['auc_low']} to {m['auc_high']})",
            f"Log loss           {m['log_loss']}  (base rate {m['base_log_loss']})",
            f"Brier score        {m['brier']}  (base rate {m['base_brier']})",
            f"Average precision  {m['average_precision']}  (base rate {share:.3f}, for "
            f"{printable(result.positive)})",
            f"Calibration error  {m['calibration_error']}",
            f"Accuracy           {m['accuracy']}",
        ]
    )


def _tenths(result: Evaluation) -> str:
    if result.gains.empty:
        return ""
    gains = result.gains.iloc[[0, 1, 2, 4]][["depth", "response", "gain", "lift"]]
    label = printable(result.positive)
    return (
        f"Gains for {label}:\n{_table(gains.rename(columns={'depth': 'top'}), 'lift')}\n\n"
        f"Calibration for {label}:\n{_table(result.calibration, 'rows')}"
    )


def _drift(result: Evaluation) -> str:
    if result.drift.empty:
        return ""
    worst = result.drift.sort_values("psi", ascending=False, kind="stable").head(_MOST_COLUMNS)
    table = worst.drop(columns=["kind", "chance"]).rename(index=printable).reset_index()
    rest = len(result.drift) - len(worst)
    return (
        f"Drift from training (PSI of the score: {_number(result.score_psi)}):\n"
        + _table(table, "psi")
        + f"\nand {rest} more, with less drift" * (rest > 0)
    )


def _table(table: pd.DataFrame, not_a_share: str) -> str:
    def cell(value: Any, name: Any) -> str:
        if not isinstance(value, float):
            return str(value)
        return _number(value, ".2f" if name == not_a_share else ".1%")

    cells = {name: [cell(value, name) for value in table[name].tolist()] for name in table}
    return pd.DataFrame(cells).to_string(index=False)


def _number(value: float, form: str = ".3f") -> str:
    return format(value, form) if value == value else "-"
