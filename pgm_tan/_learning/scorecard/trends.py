"""Finding the numbers and ordered categories that clearly rise or fall with the class."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.stats import chi2

from pgm_tan._data.binning.cuts import group_states
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.tables.columns import Categories, Column
from pgm_tan._learning.boosting.attributes import constraints_by_name
from pgm_tan._learning.training.sample import DistinctRows
from pgm_tan._support.types import Floats

_GROUPS = 10
# A monotone fit of the rates must explain this much chi-square. It may leave this share of the
# whole, or whatever noise leaves with this chance.
_LEAST_EXPLAINED, _MOST_LEFT, _NOISE = 10.0, 0.1, 0.01


def with_trends(
    monotonic_cst: Any, schema: Schema, columns: Sequence[Column], rows: DistinctRows
) -> dict[Hashable, int]:
    """Give each column that has a trend its direction, unless ``monotonic_cst`` names it."""
    found = {}
    for node, (variable, column) in enumerate(zip(schema.nodes, columns, strict=True)):
        is_ordinal = isinstance(column, Categories) and column.ordered
        n_ordered = variable.n_ordered or len(variable.values) * is_ordinal
        if n_ordered > 1 and schema.fields[schema.owners[node]].date_order is None:
            second: Any = np.bincount(rows.codes[node], rows.weights * rows.labels, n_ordered)
            found[variable.name] = trend(rows.counts(node)[:n_ordered], second[:n_ordered])
    return found | constraints_by_name(monotonic_cst, schema.names)


def trend(counts: Floats, positives: Floats) -> int:
    """Give 1 or -1 if the rate of some ordered states clearly rises or falls, and else 0."""
    if not 0 < positives.sum() < counts.sum():
        return 0
    groups = group_states(counts, len(counts), _GROUPS, counts.sum())
    sizes, hits = np.bincount(groups, counts), np.bincount(groups, positives)
    sizes, rates, mean = (
        sizes[sizes > 0],
        hits[sizes > 0] / sizes[sizes > 0],
        hits.sum() / sizes.sum(),
    )

    def chi_square(fitted: Any) -> float:
        return float(sizes @ (rates - fitted) ** 2 / (mean * (1 - mean)))

    left, way = min(
        (chi_square(isotonic_regression(rates, weights=sizes, increasing=way > 0).x), way)
        for way in (1, -1)
    )
    whole, noise = chi_square(mean), chi2.isf(_NOISE, max(len(sizes) - 2, 1))
    return way * int(whole - left >= _LEAST_EXPLAINED and left <= max(_MOST_LEFT * whole, noise))
