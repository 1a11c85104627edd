"""The tuned constants of the booster. ``benchmarks/ablation.py`` measures each stage's gain."""

import math
from dataclasses import dataclass
from typing import NamedTuple


class TreeShape(NamedTuple):
    """How deep a tree is, and how hard the search for its splits."""

    depth: int
    attributes: int  # tried for each level, with half as many cuts of each


@dataclass(frozen=True)
class Settings:
    """The settings, stage by stage."""

    # Boosting. Below so many rows times the root of the classes, so many bags each hold out one of
    # so many folds. The more rows there are, the less a further bag adds.
    bags: tuple[tuple[float, int, int], ...] = (
        (12_000, 8, 8),
        (150_000, 4, 8),
        (math.inf, 2, 16),
    )
    rounds: int = 40  # at most; and passes over a partitioned table
    ridge: float = 5.0  # added to the summed hessian of a cell

    # Main effects. A step tries several random partitions of the bins on one histogram.
    main_effect_rate: float = 0.3
    partitions: int = 6
    # The share of their rounds that comes before any tree. With all of them, the main effects would
    # take up noise that the trees cannot undo.
    head_start: float = 0.2

    # Relevance. The false discovery rate is this number over that of the rows. Among many rows, an
    # effect that the tests miss is too small to matter.
    false_discovery_rows: float = 10.0

    # Screening, by a few shallow trees with a wide search. Their steps are partial, so they collect
    # a gain several times, and a pair's gain as a whole table is weighted to match.
    screening_shape: TreeShape = TreeShape(depth=4, attributes=12)  # noqa: RUF009
    table_weight: float = 4.0

    # Bands minimise the cost of merging plus the logarithm of their number. One unit of cost is
    # this share of the mean attribute's screened gain; or this much chi-square a row with the class
    # and the attributes that it depends on; or a class error of this size, by its square.
    gain_price: float = 0.04
    dependence_price: float = 0.1
    hidden_error: float = 0.04

    # The graph. These sizes are tried in turn, as cells and bands; the first is for a tree. One is
    # true enough if its error is below the small one, plus so much for each halving of the cells.
    sizes: tuple[tuple[int, int], ...] = ((18_000, 12), (18_000, 8), (18_000, 12), (80_000, 12))
    small_error: float = 0.07
    error_per_halving: float = 0.019
    # The largest has these cells for two classes, a model file of under 4 MB, and the best of these
    # limits on the bands. Coarser bands leave room for more arcs, but make the trees coarser.
    most_cells: int = 350_000
    most_bands: tuple[int, ...] = (24, 12, 8)
    graph_rounds: int = 8
    # Beside an arc's share of the screened gains: the weight of its two ends both having gains,
    # since screening misses some pairs; and what errors and each lost fact add in a round.
    unscreened_weight: float = 0.3
    blame_rate: float = 0.15
    fact_weight: float = 0.03

    # Trees. Their rate rises from round to round: a noisy table stops while the steps are small,
    # and a rich one gets far.
    tree_shape: TreeShape = TreeShape(depth=6, attributes=3)  # noqa: RUF009
    tree_rates: tuple[float, float] = (0.07, 0.42)
    # A larger graph must lower the held-out loss by this share, and by two standard errors.
    least_growth: float = 0.01
    choice_price: float = 0.06  # of a graph's description length is added to its held-out loss
    # Trees cost time for each row. They are not tried if the loss that is left, as a share of the
    # base rate's, is less than this for each row.
    row_price: float = 1e-8
    strong_share: float = 0.25  # of the largest effect, above which pruning keeps an arc

    # Blending. A bandwidth is what a row counts for in another category, or a quarter of the rows
    # further along an order. Each makes one more term for each attribute, or for each family.
    lone_bandwidths: tuple[float, ...] = (0.2,)
    family_bandwidths: tuple[float, ...] = (0.001, 0.05)
    # A model that beats the base rate by so many standard errors falls halfway back to it.
    lucky_gain: float = 1.6
