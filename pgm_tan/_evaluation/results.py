"""What `compare` returns: the figures of every fold, their errors, and tests between learners."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from pgm_tan._support.messages import printable, unknown
from pgm_tan._support.types import Floats

# 1 where more is better, -1 where less is.
METRICS = {"auc": 1, "accuracy": 1, "log_loss": -1, "brier": -1, "seconds": -1}
PAPER_THRESHOLDS = {"auc": 0.01, "accuracy": 0.005}

# Differences are rounded here first, so that sums taken in another order still tie.
DECIMALS = 12

_MAX_ENUMERATED = 13


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The cross-validated figures of several learners.

    Attributes
    ----------
    folds : DataFrame
        One row per table, learner, repeat and fold, with ``n_train``, ``n_test``, ``auc``,
        ``accuracy``, ``log_loss``, ``brier`` and ``seconds``.
    failures : DataFrame
        The ``table``, ``learner`` and ``cause`` wherever a learner failed on any fold. It then
        has no figures for that table, since those of its other folds would not be comparable.
    """

    folds: pd.DataFrame
    failures: pd.DataFrame = field(default_factory=pd.DataFrame)

    def means(self, metric: str = "auc") -> pd.DataFrame:
        """Average one metric over the folds.

        Returns
        -------
        DataFrame of shape (tables, learners)

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from pgm_tan import compare
        >>> result = compare(load_iris(as_frame=True).frame, "target", n_repeats=1)
        >>> result.means("auc").shape
        (1, 4)
        """
        return self._by_learner(metric, ["table"])

    def summary(self) -> pd.DataFrame:
        """Give every metric's mean and standard error.

        The error is Nadeau and Bengio's. It allows for the overlap of the training folds, so
        repeating the folds does not shrink it to nothing.

        Returns
        -------
        DataFrame
            Indexed by table and learner, with the columns ``auc``, ``auc_se``, ``accuracy``, ...

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from pgm_tan import compare
        >>> result = compare(load_iris(as_frame=True).frame, "target", n_repeats=1)
        >>> list(result.summary())[:3]
        ['auc', 'auc_se', 'accuracy']
        """
        rows = {}
        for key, folds in self.folds.groupby(["table", "learner"], sort=False):
            row, errors = dict[str, float](), fold_errors(folds[["n_train", "n_test", *METRICS]])
            for metric in METRICS:
                row |= {metric: folds[metric].mean(), f"{metric}_se": errors[metric]}
            rows[key] = row
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["table", "learner"])

    def win_loss_tie(self, metric: str = "auc", *, threshold: float | None = None) -> pd.DataFrame:
        """Count the tables on which each row's learner beats, loses to and ties each column's.

        Parameters
        ----------
        metric : {"auc", "accuracy", "log_loss", "brier", "seconds"}
        threshold : float, optional
            A mean that is better by at least this much wins. The defaults are Ling and Zhang's,
            0.01 of AUC and 0.005 of accuracy; for the other metrics any difference wins.

        Returns
        -------
        DataFrame of shape (learners, learners)
            Text such as ``"5-1-6"``, and an empty diagonal.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from pgm_tan import compare
        >>> result = compare(load_iris(as_frame=True).frame, "target", n_repeats=1)
        >>> result.win_loss_tie("auc").loc["auc-sp", "nb"]
        '0-0-1'
        """
        means = self.means(metric) * METRICS[metric]
        threshold = PAPER_THRESHOLDS.get(metric, 0.0) if threshold is None else threshold
        if not threshold >= 0:
            raise ValueError(f"threshold must be 0 or more, not {threshold!r}.")
        cells = [
            [
                "" if one == other else _count_signs(means[one] - means[other], threshold)
                for other in means
            ]
            for one in means
        ]
        return pd.DataFrame(cells, index=means.columns, columns=list(means))

    def significance(self, metric: str = "auc", *, table: Hashable = None) -> pd.DataFrame:
        """Test every pair of learners for a difference.

        On one table this is the corrected resampled t-test on the folds. Across tables it is
        Wilcoxon's signed-rank test on their means, which needs six tables to reach 0.05.

        Parameters
        ----------
        metric : {"auc", "accuracy", "log_loss", "brier", "seconds"}
        table : optional
            The name of one table to test on, where there are several.

        Returns
        -------
        DataFrame of shape (pairs, 7)
            ``first`` and ``second``; their mean ``difference``, first less second; the ``test``
            and its ``n`` folds or tables; the two-sided ``p_value``; and ``p_holm``, which is
            corrected for the number of pairs.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from pgm_tan import compare
        >>> result = compare(load_iris(as_frame=True).frame, "target", n_repeats=1)
        >>> result.significance("auc").loc[0, ["first", "second", "test"]].tolist()
        ['nb', 'ci-tan', 'corrected t']
        """
        tables = list(self.folds["table"].unique())
        if table is not None:
            if table not in tables:
                raise unknown("table", table, tables)
            return Comparison(self.folds[self.folds["table"] == table]).significance(metric)
        across = len(tables) > 1
        figures = self._by_learner(metric, ["table"] if across else ["repeat", "fold"])
        rows = []
        for first, second in combinations(figures, 2):
            differences = (figures[first] - figures[second]).dropna().round(DECIMALS)
            if across:
                test, p_value = "Wilcoxon", wilcoxon_test(differences.to_numpy())
            else:
                test = "corrected t"
                p_value = corrected_t_test(differences.to_numpy(), self.folds)
            rows.append((first, second, differences.mean(), test, len(differences), p_value))
        pairs = pd.DataFrame(
            rows, columns=["first", "second", "difference", "test", "n", "p_value"]
        )
        return pairs.assign(p_holm=holm(pairs["p_value"].to_numpy(float)))

    def __repr__(self) -> str:
        summary = self.summary().rename(index=printable)
        if summary.index.unique("table").size == 1:
            summary = summary.droplevel("table")
        cells = {
            metric: [f"{m:.3f} ± {e:.3f}" for m, e in summary[[metric, f"{metric}_se"]].to_numpy()]
            for metric in METRICS
        }
        failures = [describe_failure(*row) for row in self.failures.itertuples(index=False)]
        return "\n".join([pd.DataFrame(cells, summary.index).to_string(), *failures])

    def _by_learner(self, metric: str, keys: list[str]) -> pd.DataFrame:
        if metric not in METRICS:
            raise unknown("metric", metric, METRICS)
        return self.folds.pivot_table(metric, keys, "learner", sort=False, dropna=False)


def describe_failure(table: Hashable, learner: Hashable, cause: str) -> str:
    """Say in one line which learner failed, where and why."""
    return f"{learner!r} failed on {table!r}: {printable(' '.join(cause.split()))}"


def _count_signs(leads: pd.Series, threshold: float) -> str:
    leads = leads.dropna().round(DECIMALS)
    signs = np.sign(leads) * (leads.abs() >= threshold)
    return "-".join(str((signs == sign).sum()) for sign in (1, -1, 0))


def fold_errors(folds: pd.DataFrame) -> pd.Series:
    """Give the standard error of the mean of each figure, from a table with a row for each fold."""
    return folds.apply(lambda values: _corrected_error(values.to_numpy(), folds))


def _corrected_error(figures: Floats, folds: pd.DataFrame) -> float:
    """Nadeau and Bengio's standard error of a mean over folds whose training rows overlap.

    It is sqrt(variance * (1 / folds + test rows / training rows)).
    """
    figures = figures[~np.isnan(figures)]
    if len(figures) < 2:
        return np.nan
    test_ratio = folds["n_test"].sum() / folds["n_train"].sum()
    return float(np.sqrt(figures.var(ddof=1) * (1 / len(figures) + test_ratio)))


def corrected_t_test(differences: Floats, folds: pd.DataFrame) -> float:
    """Give the two-sided p-value of the corrected resampled t-test, from per-fold differences."""
    if len(differences) < 2:
        return np.nan
    if not differences.any():
        return 1.0
    error = _corrected_error(differences, folds)
    t = abs(differences.mean()) / error if error else np.inf
    return float(2 * stats.t.sf(t, len(differences) - 1))


def wilcoxon_test(differences: Floats) -> float:
    """Give the two-sided p-value of the signed-rank test, from per-table differences."""
    if not len(differences):
        return np.nan
    nonzero = differences[differences != 0]
    if len(nonzero) < 2:
        return 1.0
    if len(nonzero) > _MAX_ENUMERATED:
        return float(stats.wilcoxon(nonzero).pvalue)
    # With tied ranks scipy's wilcoxon ranks anew for every pattern of signs, which takes seconds.
    ranks = np.sign(nonzero) * stats.rankdata(np.abs(nonzero))
    return float(stats.permutation_test([ranks], np.sum, permutation_type="samples").pvalue)


def holm(p_values: Floats) -> Floats:
    """Adjust p-values by Holm's step-down method, leaving out any that are NaN."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = p_values.copy()
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)
