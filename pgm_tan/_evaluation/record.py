"""What `evaluate` returns: sums over the rows, and no row itself."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm_tan._evaluation.figures import Curves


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
        ``average_precision``, ``calibration_error`` and ``accuracy``.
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

    # The rest is for the report and the command line.

    # For each class that some row has.
    _curves: dict[Any, Curves] = field(default_factory=dict)
    # For each node but the bands, by name: `Tally.tables`. Its rows are the node's first
    # `code_of_missing` states, then gaps, then unseen values. Its columns are the classes, then
    # two for the rows that have none, so a row's sum is all the rows of that state.
    _states: dict[Hashable, np.ndarray] = field(default_factory=dict)
    # For out-of-fold figures alone: how the rows were split, in words, and each fold's figures.
    # The AUC is then the folds' mean, and all else is of their rows together. Only a split by
    # time has drift, which is that of the last fold against the rows before it.
    _split: str | None = None
    _folds: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        from pgm_tan._evaluation.wording import as_text

        return as_text(self)
