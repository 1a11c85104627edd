"""The half of a discriminative model that decides a complete row's probabilities."""

from collections.abc import Sequence
from typing import NamedTuple

from pgm_tan._inference.elimination import Factor
from pgm_tan._support.arrays import Floats


class Terms(NamedTuple):
    """A sum of small tables: log P(class | row), up to a constant for each row."""

    bias: Floats  # (classes,)
    tables: Sequence[tuple[tuple[int, ...], Floats]]  # some attributes, and (classes, *states)

    def factors(self, target: int) -> list[Factor]:
        """Give the terms as factors, in which the class is the node ``target``."""
        return [Factor((target, *nodes), logs) for nodes, logs in [((), self.bias), *self.tables]]
