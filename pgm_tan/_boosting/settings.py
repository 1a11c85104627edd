"""The main tuned constants of the boosted network, which ``benchmarks/ablation.py`` varies."""

import math
from dataclasses import dataclass
from typing import NamedTuple


class TreeShape(NamedTuple):
    """How deep a tree is, and how hard the search for its splits."""

    depth: int
    rows: int  # drawn to choose the splits; all rows then fit the leaves
    attributes: int  # tried for each level
    cuts: int  # tried for each of those


@dataclass(frozen=True)
class Settings:
    """The settings, stage by stage. A ridge is added to a summed hessian."""

    # Below so many rows, so many bags each hold out one of so many folds. The more rows there are,
    # the less a further bag adds, and the smaller a fold can be.
    bags: tuple[tuple[float, int, int], ...] = ((4_000, 8, 8), (100_000, 4, 8), (math.inf, 2, 16))
    # Boosting stops after so many rounds, or once a round lowers the held-out loss by less than
    # this share.
    rounds: int = 40
    least_gain: float = 2e-4

    # Main effects. The rate is lower beside trees, which would otherwise find little left to fit.
    curve_rate: float = 0.3
    curve_rate_with_trees: float = 0.12
    curve_ridge: float = 5.0
    # A step tries several random partitions of the bins on one histogram, which costs nothing
    # beside a pass over the rows. Each has between 1 and `most_cuts` cuts.
    partitions: int = 6
    most_cuts: float = 16.0
    # Attributes take turns by their latest gain. This share goes to all, as a gain can come back.
    exploration: float = 0.2
    # The share of the main effects' rounds that comes before any tree. With all of them, the curves
    # would take up noise that the trees cannot undo.
    head_start: float = 0.2

    # The tests of relevance allow a false discovery rate of this number over that of the rows,
    # within bounds. Among many rows, an effect that they miss is too small to matter.
    false_discovery_rows: float = 10.0
    false_discovery_rates: tuple[float, float] = (0.002, 0.04)
    # On very few rows they would miss large effects too, so the rate is at least the square of
    # this number over that of the rows, up to a quarter.
    powerless_rows: float = 20.0
    # Screening gives the attributes of significant pairs so many turns for each one that all get.
    pair_priority: float = 1.0

    # Interaction screening: a few shallow trees with a wide search, in two of the bags.
    most_joined: int = 64  # attributes; the cells would not stretch to arcs among more
    screening_shape: TreeShape = TreeShape(depth=4, rows=4096, attributes=12, cuts=6)  # noqa: RUF009
    screening_rounds: int = 4
    screening_rate: float = 0.3
    # The trees of both bags collect a gain about so many times, as their steps are partial. So a
    # pair's gain as a whole table counts as much.
    table_weight: float = 4.0

    # Bands minimise the cost of merging plus the logarithm of their number. One unit of cost is
    # this share of the mean attribute's screened gain, or this much chi-square a row with the class
    # and the attributes that it depends on.
    gain_price: float = 0.04
    dependence_price: float = 0.1
    hidden_error: float = 0.06  # or a class error of this size, which goes by its square
    # A graph is sought for each of these limits on the bands. Coarser ones leave room for more
    # arcs but blunt the trees, for which each adds this much to the graph's loss.
    most_bands: tuple[int, ...] = (24, 12, 8)
    coarseness_loss: float = 0.1
    # Screening sees few of the splits that are worth making. So this share of an attribute's gain,
    # and this share of the mean gain of all attributes, is spread over all its possible splits.
    spread_gain: float = 0.5
    floor_gain: float = 0.1

    # The graph's cells: for each class, in all, and for each class and row, past which they would
    # stay empty. The first makes a model file of two classes under 4 MB.
    cells_per_class: int = 195_000
    most_cells: int = 2_000_000
    cells_per_row: int = 50
    describing_share: float = 0.5  # of the cells, if no arc changes the odds
    # Beside an arc's screened gain: the weight of its two ends both having gains, since screening
    # misses some pairs, and that of their dependence, at first and added in each round.
    unscreened_weight: float = 0.3
    dependence_weight: float = 0.3
    blame_rate: float = 0.08
    graph_rounds: int = 14
    sweeps: int = 150  # of annealing, in a round
    # A graph's loss is this times its error, less the logarithm of the screened gain that it holds.
    # Errors well below the small one are not worth any accuracy.
    misfit_weight: float = 3.0
    small_error: float = 0.05
    # Pairs count by their ends' importance, which is 1 for so many attributes and never less than
    # this, since people ask most about what matters.
    most_important: int = 10
    least_importance: float = 0.15

    # The shortlist, bands and arcs are chosen with all labels, so held-out rows flatter whatever
    # uses them, and the more so the more there was to choose from. With fewer rows than this for
    # each attribute that has a say, there are no trees and no counts.
    rows_per_attribute: float = 4.0

    # Trees. Their rate rises from round to round: a noisy table stops while the steps are small,
    # and a rich one gets far.
    tree_shape: TreeShape = TreeShape(depth=6, rows=2048, attributes=5, cuts=3)  # noqa: RUF009
    tree_rates: tuple[float, float] = (0.07, 0.42)
    tree_ridge: float = 3.0

    # Blending. A bandwidth is what a row counts for in another category, or a quarter of the rows
    # further along an order. Each makes one more term.
    lone_bandwidths: tuple[float, ...] = (0.2,)
    family_bandwidths: tuple[float, ...] = (0.001, 0.05)
    blending_ridge: float = 20.0  # towards the boosted scores as they are
    # A model that beats the base rate by so many standard errors falls halfway back to it.
    lucky_gain: float = 1.6

    # Pruning. An arc is strong if its effect is above this share of the largest.
    strong_share: float = 0.25

    # Refining, over all partitions of a table: the most passes, and those allowed without a gain;
    # the share of their steps that all tables take at first; and what makes up one table's step.
    passes: int = 40
    patience: int = 4
    refining_rate: float = 0.5
    refining_curve_rate: float = 0.6
    refining_trees: int = 8
