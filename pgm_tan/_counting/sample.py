"""Training rows as the kernels see them."""

from dataclasses import dataclass, replace

import numpy as np

from pgm_tan._support.arrays import Codes, Floats, Ints


@dataclass(frozen=True)
class Sample:
    """Encoded rows. An attribute's code for a gap is its number of states."""

    codes: Codes  # (attributes, rows)
    labels: Ints  # (rows,)
    weights: Floats | None  # (rows,), all positive; None when every row counts once
    n_states: Ints  # (attributes,)
    n_classes: int

    @property
    def n_attributes(self) -> int:
        """The number of attributes."""
        return len(self.n_states)

    @property
    def n_rows(self) -> int:
        """The number of rows, whatever their weights."""
        return len(self.labels)

    def row_weights(self) -> Floats:
        """Spell out the weight of each row, shape (rows,)."""
        return np.ones(self.n_rows) if self.weights is None else self.weights

    def take(self, rows: Ints) -> "Sample":
        """Select rows by position."""
        weights = None if self.weights is None else self.weights[rows]
        codes = self.codes.take(rows, axis=1)
        return replace(self, codes=codes, labels=self.labels[rows], weights=weights)
