"""A column of text as its distinct values, so that each is interpreted once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgm_tan._files.sheet import located
from pgm_tan._spelling.text import tidy_all, without_nulls
from pgm_tan._support.arrays import Bools, Ints

_PROBE_ROWS = 2000


@dataclass(frozen=True)
class Distinct:
    """Tidy texts in the order of their first rows, and each row's text, with -1 for a gap.

    A long column whose cells seldom repeat keeps a text for each row, since that is quicker.
    """

    name: str
    texts: pa.Array
    codes: np.ndarray
    rows: pd.Index
    verbatim: pa.ChunkedArray | None  # the cells, if none was tidied or is a gap

    @classmethod
    def of(cls, cells: pd.Series, markers: Sequence[str]) -> "Distinct":
        """Gather a column's cells."""
        typed = without_nulls(pa.table({"cells": cells})["cells"])
        if len(typed[:_PROBE_ROWS].unique()) > 0.9 * _PROBE_ROWS:
            spelt, codes = typed.combine_chunks(), np.arange(len(typed), dtype=np.int32)
        else:
            found = typed.dictionary_encode().combine_chunks()
            spelt, codes = found.dictionary, found.indices.to_numpy()
        texts = tidy_all(spelt)
        if not texts.equals(spelt):
            merged, typed = texts.dictionary_encode(), None
            texts, codes = merged.dictionary, merged.indices.to_numpy()[codes]
        dropped = reduce(pc.or_, (pc.equal(texts, marker) for marker in markers))
        return cls(str(cells.name), texts, codes, cells.index, typed).without(np.array(dropped))

    @cached_property
    def counts(self) -> Ints:
        """The number of rows with each text."""
        if len(self.texts) == np.count_nonzero(self.codes >= 0):
            return np.broadcast_to(1, len(self.texts))
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def without(self, dropped: Bools) -> "Distinct":
        """Make gaps of some texts."""
        if not dropped.any():
            return self
        codes = np.full(len(dropped) + 1, -1, np.int32)
        codes[:-1][~dropped] = np.arange(np.count_nonzero(~dropped), dtype=np.int32)
        return replace(
            self, texts=self.texts.filter(~dropped), codes=codes.take(self.codes), verbatim=None
        )

    def spread(self, values: pa.Array) -> pa.Array:
        """Give each row the value of its text, or null."""
        return values.take(pa.array(self.codes, mask=self.codes < 0))

    def located(self, chosen: Bools, limit: int = 5) -> str:
        """List the cells that hold the chosen texts, with their row numbers."""
        at = np.flatnonzero(np.append(chosen, False)[self.codes])
        return located(self.texts.take(self.codes[at]).to_pandas().set_axis(self.rows[at]), limit)
