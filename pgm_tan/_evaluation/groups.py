"""For whom a model holds: its figures in each group of rows, and the groups that differ."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import hypergeom, norm

from pgm_tan._data.binning.cuts import SortedColumn, frequency_cuts, round_cuts
from pgm_tan._data.binning.roles import role_of
from pgm_tan._data.schema.date_parts import day_numbers, read_days, shown_century, shown_order
from pgm_tan._data.schema.variables import MISSING_LABEL, binned, unused
from pgm_tan._data.spelling.numbers import FEW_VALUES
from pgm_tan._data.tables.columns import Categories, Numbers, in_order, read_column
from pgm_tan._evaluation.decisions import Decisions
from pgm_tan._evaluation.figures import allowing_for_units, auc_figures
from pgm_tan._evaluation.record import Check
from pgm_tan._support.messages import listing
from pgm_tan._support.types import Bools, Floats, Ints
from pgm_tan.metrics._auc import multiclass_auc, multiclass_auc_error

MAX_GROUPS = 200
_BINS, _MOST_PERIODS = 5, 24
_FEWEST_ROWS, _FEWEST_OF_CLASS = 30, 5
_REMEDY = "Look for the cause in the columns that the model relies on. This is no legal finding."
_LEVEL = 0.01  # for all columns, groups and figures together
# A difference matters from so much on: in AUC, and as a ratio of two rates.
_AUC_DIFFERENCE, _RATIO = 0.05, 1.25


class GroupComparison(NamedTuple):
    """The figures of one column's groups, which of them differ, and how."""

    table: pd.DataFrame
    differs: list[bool]
    checks: list[Check]


def name_groups(
    values: pd.Series, date_order: str | None, are_codes: bool
) -> tuple[Ints, list[Any]]:
    """Number the rows by their category, fifth of the numbers, or period; missing ones last."""
    column = read_column(values.name, values)
    role = role_of(column, None)
    many = (
        isinstance(column, Categories) and not column.declared and len(column.values) > FEW_VALUES
    )
    if role == "dates" and not are_codes:
        order = shown_order(column, date_order)
        days = day_numbers(read_days(column, order, shown_century(column, order)))
        months = pd.PeriodIndex(np.floor(days).astype("M8[D]").astype("M8[s]"), freq="M")
        by_unit = (months.asfreq(unit) for unit in ("M", "Q"))
        periods = next((p for p in by_unit if p.nunique() <= _MOST_PERIODS), months.asfreq("Y"))
        codes, found = pd.factorize(periods, sort=True)
        labels: list[Any] = list(map(str, found))
    elif not are_codes and (
        role == "numeric text"
        or isinstance(column, Numbers)
        or (many and values.dtype.kind in "iuf")
    ):
        numbers = column.numbers()
        ordered = SortedColumn.of(numbers, np.zeros(len(numbers), np.int64), None)
        cuts = frequency_cuts(ordered, _BINS * 8)  # each of which may move a little, to be round
        cuts = np.r_[round_cuts(cuts, ordered, False), np.inf]
        cuts = np.unique(cuts[abs(cuts - frequency_cuts(ordered, _BINS)[:, None]).argmin(axis=1)])
        codes = np.where(np.isnan(numbers), -1, cuts.searchsorted(numbers))
        labels = list(binned(values.name, cuts, False).states)
    else:
        column = column.categories()
        labels = list(column.values) if column.declared else in_order(column.values)
        places = {label: place for place, label in enumerate(labels)}
        codes = np.array([*map(places.__getitem__, column.values), -1])[column.codes]
    labels.append(unused(MISSING_LABEL, labels))
    present, codes = np.unique(codes % len(labels), return_inverse=True)
    if len(present) > MAX_GROUPS:
        raise ValueError(
            f"Column {values.name!r} has {len(present):,} values, and by (--by) takes at most "
            f"{MAX_GROUPS}. Group them first."
        )
    return codes, [labels[place] for place in present]


def by_group(
    decisions: Decisions,
    codes: Ints,
    labels: list[Any],
    name: Hashable,
    design_effect: float,
    n_columns: int,
) -> GroupComparison:
    """Give each group's figures for the positive class, and the checks that they call for."""
    hits, p = decisions.truth == decisions.positive, decisions.proba[:, decisions.positive]
    selected = decisions.chosen == decisions.sides[1]
    members = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    aucs = pd.DataFrame([_auc(hits[rows], p[rows], design_effect) for rows in members])

    def total(amounts: Any) -> pd.Series:
        return pd.Series(np.bincount(codes, amounts, len(labels)))

    rates = {  # each as the rows that count, of the rows that could
        "selected": (total(selected), total(None)),
        "false_positive_rate": (total(selected & ~hits), total(~hits)),
        "false_negative_rate": (total(~selected & hits), total(hits)),
    }
    table = pd.DataFrame(
        {"rows": (n := total(None)), "observed": total(hits) / n, "predicted": total(p) / n}
    )
    table = table.join(aucs.drop(columns="auc_se")).assign(
        **{k: a / b for k, (a, b) in rates.items()}
    )

    tests = [_calibration(table, total(p * (1 - p)))]
    tests += [
        _rate(measure, *pair, decisions.actions[decisions.sides[1]])
        for measure, pair in rates.items()
    ]
    tests = [(allowing_for_units(own, design_effect), findings) for own, findings in tests]
    tests.insert(1, _ranking(aucs))  # whose errors allow for the units already
    judged = (n >= _FEWEST_ROWS).to_numpy() & (len(labels) > 1)
    p_values = np.where(judged, np.nan_to_num([own for own, _ in tests], nan=1.0), 1.0)
    found, checks = p_values < _LEVEL / n_columns / len(tests) / judged.sum().clip(1), []
    # Of two groups, the second would only say the same the other way round.
    for g in np.argsort(p_values.min(axis=0), kind="stable")[: len(labels) - (len(labels) == 2)]:
        if texts := [
            findings[g] for (_, findings), own in zip(tests, found, strict=True) if own[g]
        ]:
            finding = f"Where {name!r} is {labels[g]!r}, {'; '.join(texts)}."
            checks.append(Check("group_differs", finding, _REMEDY, name))
    checks += _small_groups([labels[g] for g in np.flatnonzero(aucs["auc"].isna())], name)
    table = table.set_axis(pd.Index(labels, name=name, tupleize_cols=False))
    return GroupComparison(table, found.any(axis=0).tolist(), checks)


def _auc(hits: Bools, p: Floats, design_effect: float) -> dict[str, float]:
    if len(hits) < _FEWEST_ROWS or min(hits.sum(), (~hits).sum()) < _FEWEST_OF_CLASS:
        return auc_figures(np.nan, np.nan)
    sides, scores = hits.astype(np.int64), np.c_[-p, p]
    error = multiclass_auc_error(sides, scores) * design_effect**0.5
    return auc_figures(multiclass_auc(sides, scores), error)


def _calibration(table: pd.DataFrame, variances: pd.Series) -> tuple[Floats, list[str]]:
    """Test each group's excess of positives against what it would be if all were off alike."""
    observed, predicted = table["observed"], table["predicted"]
    excess, share = (observed - predicted) * table["rows"], variances / variances.sum()
    spread = np.maximum(variances, observed * (1 - observed) * table["rows"]) + 1
    z = (excess - share * excess.sum()) / np.sqrt(spread * (1 - share))
    matters = _far_apart(observed, predicted) | _far_apart(1 - observed, 1 - predicted)
    findings = [
        f"the model predicts a rate of {b:.1%}, and {a:.1%} is observed"
        for a, b in zip(observed, predicted, strict=True)
    ]
    return np.where(matters, 2 * norm.sf(abs(z)), 1.0), findings


def _ranking(aucs: pd.DataFrame) -> tuple[Floats, list[str]]:
    """Test each group's AUC against the mean of the others', weighted by their precision."""
    weights = (1 / (aucs["auc_se"] ** 2 + 1e-5)).fillna(0)
    others = ((weights * aucs["auc"]).sum() - weights * aucs["auc"]) / (weights.sum() - weights)
    differences = abs(aucs["auc"] - others)
    z = differences / np.sqrt(1 / weights + 1 / (weights.sum() - weights))
    findings = [
        f"the AUC is {a:.3f}, against {b:.3f} in the others"
        for a, b in zip(aucs["auc"], others, strict=True)
    ]
    return np.where(differences > _AUC_DIFFERENCE, 2 * norm.sf(z), 1.0), findings


def _rate(
    measure: str, counts: pd.Series, sizes: pd.Series, action: Any
) -> tuple[Floats, list[str]]:
    """Hold each group against all other rows, by Fisher's exact test."""
    own, others = counts / sizes, (counts.sum() - counts) / (sizes.sum() - sizes)
    drawn = hypergeom(int(sizes.sum()), int(counts.sum()), sizes.astype(int))
    p_values = 2 * np.minimum(drawn.cdf(counts), drawn.sf(counts - 1))
    what = (
        f"share with the decision {action!r}"
        if measure == "selected"
        else measure.replace("_", " ")
    )
    findings = [
        f"the {what} is {a:.1%}, against {b:.1%} elsewhere"
        for a, b in zip(own, others, strict=True)
    ]
    return np.where(
        _far_apart(own, others) | _far_apart(1 - own, 1 - others), p_values, 1.0
    ), findings


def _far_apart(first: pd.Series, second: pd.Series) -> pd.Series:
    return np.maximum(first, second) > _RATIO * np.minimum(first, second)


def _small_groups(labels: list[Any], name: Hashable) -> Iterator[Check]:
    if labels:
        yield Check(
            "small_groups",
            f"Some groups of {name!r} are too small to judge, and have no AUC: "
            f"{listing(labels, 5)}. That takes {_FEWEST_ROWS} rows, with {_FEWEST_OF_CLASS} on "
            "each side.",
            "Merge them with others, or evaluate more rows.",
            name,
        )
