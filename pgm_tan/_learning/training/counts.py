"""Counts of each attribute with its parents and the class.

Every attribute's axis has one more slot than it has states, for its missing values. So no row is
ever left out, and the counts of two sets of rows add up to those of their union.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgm_tan._learning.training.sample import Sample
from pgm_tan._network.inference.chordal import Parents, families_of
from pgm_tan._support.kernels import bare_kernel, thread_map, worthwhile
from pgm_tan._support.limits import check_cells
from pgm_tan._support.types import Codes, Floats, Ints, Positions


@dataclass(frozen=True)
class FamilyCounts:
    """For each attribute, counts of shape (classes, *parents' slots, own slots)."""

    tables: tuple[Floats, ...]

    @property
    def classes(self) -> Floats:
        """The weight of each class, shape (classes,)."""
        return self.single(0).sum(axis=1)

    @property
    def singles(self) -> "FamilyCounts":
        """The counts of each attribute with the class alone."""
        return FamilyCounts(tuple(map(self.single, range(len(self.tables)))))

    def single(self, attribute: int) -> Floats:
        """Count one attribute with the class alone, shape (classes, slots)."""
        table = self.tables[attribute]
        return table.sum(axis=tuple(range(1, table.ndim - 1)))

    def __add__(self, other: "FamilyCounts") -> "FamilyCounts":
        return FamilyCounts(tuple(a + b for a, b in zip(self.tables, other.tables, strict=True)))


def count_singles(sample: Sample, threads: int = 1) -> FamilyCounts:
    """Count every attribute with the class alone."""
    return count_families(sample, ((),) * sample.n_attributes, threads)


def count_families(sample: Sample, parents: Parents, threads: int = 1) -> FamilyCounts:
    """Count every attribute with its parents."""
    return count_groups(families_of(parents), sample, threads)


def count_groups(families: Sequence[Sequence[int]], sample: Sample, threads: int) -> FamilyCounts:
    """Count several groups of attributes, each jointly with the class."""
    check_cells(sum(math.prod(_shape(sample, family)) for family in families), "The tables")
    threads = worthwhile(threads, sample.codes.size)
    return FamilyCounts(tuple(thread_map(lambda f: count_family(sample, f), families, threads)))


def count_family(sample: Sample, family: Sequence[int]) -> Floats:
    """Count some attributes jointly with the class, shape (classes, *their slots)."""
    table = np.zeros(_shape(sample, family))
    weights = np.empty(0) if sample.weights is None else sample.weights
    rows, members = (sample.codes, sample.labels, weights), np.array(family, np.int64)
    _count_cells(table.reshape(-1), np.empty(4096, np.uint32), *rows, sample.n_states, members)
    return table


def _shape(sample: Sample, family: Sequence[int]) -> tuple[int, ...]:
    return (sample.n_classes, *(int(sample.n_states[member]) + 1 for member in family))


@bare_kernel
def _count_cells(
    table: Floats,
    room: Positions,
    codes: Codes,
    labels: Ints,
    weights: Floats,
    n_states: Ints,
    family: Ints,
) -> None:
    """Add each row's weight, or one if ``weights`` is empty, to its cell of a flat table."""
    for start in range(0, len(labels), len(room)):
        cells, classes = room[: len(labels) - start], labels[start:]
        for row in range(len(cells)):
            cells[row] = classes[row]
        for member in family:
            column, slots = codes[member, start:], np.uint32(n_states[member] + 1)
            for row in range(len(cells)):
                cells[row] = cells[row] * slots + column[row]
        for row in range(len(cells)):
            table[cells[row]] += weights[start + row] if len(weights) else 1.0
