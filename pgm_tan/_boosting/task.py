"""What boosting is asked, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pgm_tan._inference.chordal import ChordalNetwork
from pgm_tan._structure.arc_rules import ArcRules
from pgm_tan._support.arrays import Bools, Ints

Pair = tuple[int, int]


@dataclass(frozen=True)
class Nodes:
    """What the codes do not tell about each attribute. All arrays have shape (attributes,)."""

    positions: Ints  # in the sample
    n_ordered: Ints  # so many of the first states have an order; 0 for categories
    gap_state: Bools  # whether the last state stands for gaps
    columns: Ints  # the user's column that it comes from
    directions: Ints  # 1 or -1 where the second class may only rise or fall with it; else 0

    def take(self, kept: Ints) -> "Nodes":
        """Select attributes by position."""
        return replace(self, **{name: values[kept] for name, values in vars(self).items()})


@dataclass(frozen=True)
class Limits:
    """The user's limits on the network."""

    max_cells: int | None = None
    max_columns: int | None = None
    arcs: ArcRules = field(default_factory=ArcRules)  # which hold in either direction


@dataclass(frozen=True)
class Boosted:
    """A learned network, whose attributes are the kept ones and then their bands."""

    kept: tuple[int, ...]  # positions in the sample
    bands: Mapping[int, tuple[int, ...]]  # for a position in the network, each state's band
    network: ChordalNetwork
    # For each arc (parent, child) that changes the odds, the root mean square of that change in
    # nats. The other arcs only describe how the attributes go together.
    effects: Mapping[Pair, float] = field(default_factory=dict)
