"""What `evaluate` returns, and how it prints. It holds sums over the rows, and no row itself."""

import textwrap
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm_tan._evaluation.decisions import DecisionRule, Rival
from pgm_tan._evaluation.figures import ClassCurves
from pgm_tan._evaluation.sections import Section, sections
from pgm_tan._support.messages import listing, printable

_WIDTH = 100
_MOST_COLUMNS, _MOST_CLASSES, _MOST_ALIKE = 10, 8, 6


class Check(NamedTuple):
    """Something that is wrong or doubtful, and what to do about it, in plain sentences."""

    name: str
    finding: str
    remedy: str
    column: Hashable = None


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How a model does on some rows, and how far they are from its training rows.

    A figure that cannot be had is NaN. Without labels, all that needs them is empty.

    Attributes
    ----------
    n_rows : int
        All rows, with a label or not.
    class_counts : Series of shape (classes,)
        The rows of each class. The Series has the name of the class column.
    positive : class
        The class that ``gains``, ``calibration`` and the average precision are about.
    metrics : dict of str to float
        ``auc`` with ``auc_se`` and its 95% interval from ``auc_low`` to ``auc_high``;
        ``log_loss`` and ``brier``, and the base rate's ``base_log_loss`` and ``base_brier``;
        ``average_precision``, ``calibration_error`` and ``accuracy``; ``gini``, and the positive
        class's ``ks``. With costs, the totals ``realised_cost``, ``expected_cost`` and
        ``single_action_cost``. Against another model, ``decisions_changed``.
    cutoffs : DataFrame of shape (cut-offs, 4 or 5)
        Indexed by a ``probability`` under which rows are accepted, or by a scorecard's ``points``
        from which on they are. It has the rows ``accepted`` and their ``share``, the positive
        class's ``rate_accepted`` and ``rate_rejected``, and with costs the total ``cost``.
    groups : DataFrame of shape (groups, 9)
        With ``by``: each group's labelled ``rows``; its ``observed`` and ``predicted`` rate;
        ``auc`` from ``auc_low`` to ``auc_high``; and the share ``selected`` for the positive
        class's action, with its ``false_positive_rate`` and ``false_negative_rate``. For a list
        of columns, the index has the ``column`` and the ``group``.
    challenge : DataFrame of shape (metrics, 4)
        With ``against``: each metric for the ``model`` and the one it is held ``against``, their
        ``difference``, and a paired test's ``p_value``.
    gains : DataFrame of shape (10, 6)
        As from `pgm_tan.decisions.gains`.
    calibration : DataFrame of shape (bins, 3)
        The ``predicted`` and ``observed`` rate, and the ``rows``, of each tenth of probability.
    drift : DataFrame of shape (columns, 7)
        Indexed by the columns that the model reads: their ``kind``; their population stability
        index ``psi``, and what ``chance`` alone seldom exceeds; and the shares of rows that have
        ``gaps`` (beside ``training_gaps``), ``unseen`` values, or numbers ``outside`` the range
        of training.
    score_psi : float
        The same index for the probabilities: the largest of any class.
    checks : tuple
        What is wrong or doubtful. Each has a ``name``, a ``finding``, a ``remedy`` and perhaps a
        ``column``.
    """

    n_rows: int
    class_counts: pd.Series
    positive: Any
    drift: pd.DataFrame
    score_psi: float = np.nan
    metrics: dict[str, float] = field(default_factory=dict)
    gains: pd.DataFrame = field(default_factory=pd.DataFrame)
    calibration: pd.DataFrame = field(default_factory=pd.DataFrame)
    checks: tuple[Check, ...] = ()
    cutoffs: pd.DataFrame = field(default_factory=pd.DataFrame)
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)
    challenge: pd.DataFrame = field(default_factory=pd.DataFrame)

    # The rest is for the report and the command line.

    # For each class that some row has.
    _curves: dict[Any, ClassCurves] = field(default_factory=dict)
    # For each node but the bands, by name: `RowCounts.tables`. Its rows are the node's first
    # `code_of_missing` states, then missing values, then unseen values. Its columns are the
    # classes, then two for the rows that have none, so a row's sum is all the rows of that state.
    _states: dict[Hashable, np.ndarray] = field(default_factory=dict)
    _decision: DecisionRule | None = None
    _groups: tuple[Any, ...] = ()  # a `GroupComparison` for each column of ``by``
    _rival: Rival | None = None
    _are_training_rows: bool = False  # as far as counts can tell
    # For each column: what has moved since training, in words.
    _moves: dict[Hashable, str] = field(default_factory=dict)
    # For out-of-fold figures alone: how the rows were split, in words, and each fold's figures.
    # The AUC is then the folds' mean, and all else is of their rows together. Only a split by
    # time has drift, which is that of the last fold against the rows before it.
    _split: str | None = None
    _folds: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        parts = (_rows, _figures, _tenths, _sections, _drift, checks_text)
        return "\n\n".join(filter(None, (part(self) for part in parts)))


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
        lines += _further_findings(alike)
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


def _further_findings(alike: Sequence[Check]) -> list[str]:
    """Count the checks past the first few, each of which may have its own cause."""
    rest = alike[_MOST_ALIKE:]
    columns = listing(dict.fromkeys(check.column for check in rest))
    return [f"This check has {len(rest):,} more findings, in {columns}."] if rest else []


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
    folds = f"\nFrom {printable(result._split)}." if result._split else ""
    return f"{result.n_rows:,} rows, by {printable(target)}: {', '.join(shown)}{folds}"


def _figures(result: Evaluation) -> str:
    if not result.metrics:
        return ""
    m = {name: _number(value) for name, value in result.metrics.items()}
    share = result.gains["response"].iloc[-1] if len(result.gains) else 0
    return "\n".join(
        [
            f"AUC                {m['auc']}  (95% interval {m['auc_low']} to {m['auc_high']})",
            f"Gini               {m['gini']}",
            f"KS                 {m['ks']}",
            f"Log loss           {m['log_loss']}  (base rate {m['base_log_loss']})",
            f"Brier score        {m['brier']}  (base rate {m['base_brier']}; summed over the "
            "classes)",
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


def _sections(result: Evaluation) -> str:
    return "\n\n".join(
        f"{textwrap.fill(f'{own.title}. {own.answer} {own.text}', _WIDTH)}\n{_marked(own)}"
        for own in sections(result)
    )


def _marked(section: Section) -> str:
    heading, *lines = section.table.to_string(index=False).splitlines()
    pairs = zip(lines, section.marked, strict=True)
    return "\n".join([heading, *(line + " <" * marked for line, marked in pairs)])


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
