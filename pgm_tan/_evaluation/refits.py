"""What a bootstrap's refits say of arcs and of rows."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._model.labelled import Arc, LabelledNetwork
from pgm_tan._model.model import Model
from pgm_tan._schema.schema import Schema
from pgm_tan._support.kernels import spans
from pgm_tan._support.messages import collected_warnings
from pgm_tan._support.options import require_number
from pgm_tan._tables.frames import Table, select_columns

_CELLS_AT_ONCE = 20_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap:
    """A learner fitted on all rows and on resamples of them, as `bootstrap` returns it."""

    _model: Model
    _refits: tuple[Model, ...]

    @property
    def arcs(self) -> pd.DataFrame:
        """Each pair of attributes that a fit joined, the surest first.

        "confidence" is the share of refitted networks that join the two, and "direction" the share
        of those in which the arc points as listed. "in_model" tells whether the fit on all rows
        joins them. For `BoostedNetwork`, "changes_odds" is the share in which the arc does so.
        """
        networks = [network for refit in self._refits for network in refit.networks]
        counts = Counter(arc for network in networks for arc in self._arcs_of(network))
        own = [arc for network in self._model.networks for arc in self._arcs_of(network)]
        odds = Counter(frozenset(arc) for n in networks for arc in n.odds_arcs() or ())
        in_model, rows = set(map(frozenset, own)), dict[frozenset[Hashable], dict[str, Any]]()
        for parent, child in [*own, *(arc for arc, _ in counts.most_common())]:
            pair, joined = frozenset((parent, child)), counts[parent, child] + counts[child, parent]
            row = {
                "parent": parent,
                "child": child,
                "confidence": joined / len(networks),
                "direction": counts[parent, child] / joined if joined else np.nan,
                "in_model": pair in in_model,
                "changes_odds": odds[pair] / len(networks),
            }
            rows.setdefault(pair, row)
        figures = ["confidence", "direction", "in_model"]
        figures += ["changes_odds"] * (networks[0].interactions is not None)
        table = pd.DataFrame(list(rows.values()), columns=["parent", "child", *figures])
        return table.sort_values("confidence", ascending=False, kind="stable", ignore_index=True)

    def intervals(self, X: Table, *, confidence: float = 0.95) -> pd.DataFrame:
        """Give each row's probabilities, with the range that most of the refits fall in.

        They show how much the answer depends on the sample, not how far the learner is from the
        truth.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, columns)
        confidence : float, default=0.95

        Returns
        -------
        DataFrame of shape (rows, 3 * classes)
            For each class ``p_<class>``, from the fit on all rows, then ``low_<class>`` and
            ``high_<class>``: the refits' percentiles, widened if need be to hold that.

        Examples
        --------
        >>> from pgm_tan import bootstrap
        >>> sky, plan = [["sun"]] * 40 + [["rain"]] * 10, ["go"] * 35 + ["stay"] * 15
        >>> bootstrap("nb", sky, plan).intervals([["sun"], ["rain"]]).round(1)
           p_go  low_go  high_go  p_stay  low_stay  high_stay
        0   0.9     0.8      0.9     0.1       0.1        0.2
        1   0.1     0.1      0.2     0.9       0.8        0.9
        """
        require_number("confidence", confidence, at_least=0, at_most=1)
        schema, classes = self._schema, self._model.classes
        frame = select_columns(X, schema.names, schema.needed_names, schema.by_name, "bootstrap")
        frame = frame.reindex(columns=pd.Index(schema.names, tupleize_cols=False))
        proba = self._model.predict_proba(frame)
        ends, tail = np.empty((2, *proba.shape)), (1 - confidence) / 2
        at_once = max(1, _CELLS_AT_ONCE // (len(self._refits) * len(classes)))
        with collected_warnings():  # of values that a resample happens to lack
            for rows in spans(len(frame), at_once):
                answers = [refit.predict_proba(frame.iloc[rows]) for refit in self._refits]
                ends[:, rows] = np.quantile(answers, [tail, 1 - tail], axis=0)
        parts = {"p": proba, "low": np.minimum(ends[0], proba), "high": np.maximum(ends[1], proba)}
        table = {f"{name}_{c}": parts[name][:, k] for k, c in enumerate(classes) for name in parts}
        return pd.DataFrame(table, frame.index)

    def __repr__(self) -> str:
        arcs = self.arcs
        listed = arcs.to_string(index=False, float_format="%.2f", max_rows=60)
        title = f"{self._model.learner} on {len(self._refits):,} resamples"
        return f"{title}\n{listed if len(arcs) else 'No arcs between attributes'}"

    @cached_property
    def _schema(self) -> Schema:
        """A schema that reads every column which some fit needs."""
        schema = self._model.schema
        parts = {name for field in schema.fields for name in field.parts.values()}
        nodes = {n.name: n for m in (*self._refits, self._model) for n in m.schema.observed}
        return schema.with_nodes(node for node in nodes.values() if node.name in parts)

    def _arcs_of(self, network: LabelledNetwork) -> Sequence[Arc]:
        read = self._schema.positions
        return [arc for arc in network.arcs() if arc[0] in read and arc[1] in read]
