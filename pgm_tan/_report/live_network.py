"""A network as plain data, for the page's own inference."""

import base64
import zlib
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from pgm_tan._data.schema.date_parts import fixed_minutes, serial_years
from pgm_tan._data.schema.fields import Field
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable
from pgm_tan._network.model.card import Card
from pgm_tan._network.model.card_blocks import all_blocks
from pgm_tan._network.model.card_text import outcome_of
from pgm_tan._network.model.evidence import read_evidence
from pgm_tan._network.model.model import LabelledNetwork, Model
from pgm_tan._network.views.captions import (
    calendar_order,
    edge_labels,
    is_whole,
    quantity,
    shows_bounds,
    state_labels,
    visible,
)
from pgm_tan._network.views.diagram import Link, class_links
from pgm_tan._report.together import Pair
from pgm_tan._support.types import Floats

MAX_LIVE_CELLS = 25_000_000

# Of a float's eight bytes, these hold its whole range and all but 2e-9 of its value.
_KEPT_BYTES = 5
# A moment in each month, weekday and hour. 2001 began on a Monday.
_CYCLE_MOMENTS = {
    "time": [],
    "month": [datetime(2001, month, 1) for month in range(1, 13)],
    "weekday": [datetime(2001, 1, day) for day in range(1, 8)],
    "hour": [datetime(2001, 1, 1, hour) for hour in range(24)],
}


def why_not_live(model: Model) -> str | None:
    """Say why a page cannot hold a model's network, if it cannot."""
    if model.is_pooled:
        return (
            f"This {model.learner} pools {quantity(len(model.networks), 'network')}, so there is "
            "no one network to show. For a single network that is about as accurate, fit "
            "BoostedNetwork (--learner boosted)."
        )
    if (cells := sum(table.size for table in model.network.dag.tables)) > MAX_LIVE_CELLS:
        return (
            f"The network's tables have {cells:,} cells, and a page holds at most "
            f"{MAX_LIVE_CELLS:,}. Group the values of its largest columns, or ask pgm-tan query."
        )
    return None


def live_network(
    network: LabelledNetwork, links: Sequence[Link], pairs: Sequence[Pair]
) -> dict[str, Any]:
    """Give the tables, each node but the bands, and the arcs between the columns' first nodes."""
    schema, dag, at_class = network.schema, network.dag, class_links(network)
    n_cards = len(schema.observed)
    return {
        "sizes": dag.n_states,
        "parents": [list(map(int, group)) for group in dag.parents],
        "packed": pack(dag.tables),
        "cards": [_column_card(schema, node) for node in range(n_cards)],
        "target": _card(schema.target, dag.target),
        "links": _between_columns(schema, links, {pair.columns: pair.size for pair in pairs}),
        "classLinks": _between_columns(schema, at_class, {}),
        "augmented": sum(link.parent == dag.target for link in at_class) == n_cards,
        "scorecard": network.card and _scorecard(network.card, schema.target),
    }


def _between_columns(
    schema: Schema, links: Sequence[Link], sizes: Mapping[frozenset[int], float]
) -> list[dict[str, Any]]:
    """Keep one arc for each pair of columns. Those that act together come first, by their size."""
    owners, found = [*schema.owners, -1], dict[frozenset[int], Link]()
    for link in links:
        ends = [owners.index(owners[node]) for node in link[:2]]
        if len(pair := frozenset(owners[node] for node in ends)) == 2:
            weight = round(sizes.get(pair, 0) / max(sizes.values(), default=1), 3)
            found.setdefault(pair, Link(ends[0], ends[1], weight, pair in sizes))
    return [link._asdict() for link in sorted(found.values(), key=lambda link: -link.weight)]


def _scorecard(card: Card, target: Variable) -> dict[str, Any]:
    """Give the columns' blocks and then the combinations', as the page prints them."""
    blocks = [
        [
            {"node": x.node, "states": np.flatnonzero(x.states).tolist(), "points": x.points}
            for x in block.lines
        ]
        for block in all_blocks(card)
    ]
    outcome = outcome_of(card, target)
    return {"base": card.base, "scale": card.scale._asdict(), "outcome": outcome, "blocks": blocks}


def pack(tables: Sequence[Floats]) -> str:
    """Round probabilities to their highest bytes, and deflate those one place after another."""
    dropped = 8 - _KEPT_BYTES
    bits = np.concatenate([table.ravel() for table in tables]).astype("<f8").view("<u8")
    bits += np.uint64(1 << (8 * dropped - 1))
    planes = bits.view(np.uint8).reshape(-1, 8)[:, dropped:].T
    return base64.b64encode(zlib.compress(planes.tobytes())).decode()


def _card(variable: Variable, node: int, whole: bool = False) -> dict[str, Any]:
    return {
        "node": node,
        "name": visible(variable.name),
        "labels": state_labels(variable, whole),
        "order": calendar_order(variable),
        "numeric": variable.holds_numbers and not variable.dated and bool(variable.values),
        "whole": whole,
        "dated": variable.dated,
        "unseen": sorted(variable.unseen),
        "unseenState": variable.code_of_unseen
        if variable.code_of_unseen < len(variable.states)
        else None,
        "missing": variable.code_of_missing if variable.missing_state else None,
        "cuts": variable.cuts,
        "edges": edge_labels(variable) if shows_bounds(variable) else None,
        "special": list(map(float, variable.special)),
    }


def _column_card(schema: Schema, node: int) -> dict[str, Any]:
    column, variable = schema.owners[node], schema.nodes[node]
    field = schema.fields[column]
    first = schema.owners.index(column) == node  # of a date's nodes, this has its input
    return _card(variable, node, is_whole(schema, node)) | {
        "column": column,
        "name": visible(field.name),
        "part": schema.part_of(node) if field.date_order else None,
        "first": first,
        "calendar": _calendar(field) if field.date_order and first else None,
        "marks": field.missing if first else (),
        "parts": _date_parts(schema, field) if field.date_order and first else None,
    }


def _calendar(field: Field) -> dict[str, Any]:
    minutes = fixed_minutes(field.zone) if field.zone else None
    return {
        "order": field.date_order,
        "firstYear": field.first_year,
        "serialYears": serial_years(field.first_year),
        "zone": field.zone if minutes is None else minutes,
    }


def _date_parts(schema: Schema, field: Field) -> list[dict[str, Any]]:
    """Tell which state of each of a date's nodes a moment has."""
    nodes = {k: schema.positions[n] for k, n in field.parts.items() if n in schema.positions}
    return [
        {
            "kind": kind,
            "node": node,
            "cuts": schema.nodes[node].cuts,
            "missing": _card(schema.nodes[node], node)["missing"],
            "states": [
                read_evidence(schema, {field.name: at})[0].get(node) for at in _CYCLE_MOMENTS[kind]
            ],
        }
        for kind, node in nodes.items()
    ]
