"""From a model file of an older version to today's document that means the same."""

from typing import Any

import numpy as np

from pgm_tan._data.schema.date_parts import years_of
from pgm_tan._data.spelling.dates import century_around
from pgm_tan._formats.parts import write_table

_POOLINGS = {"AODE": "probabilities", "NetworkEnsemble": "logarithms"}
_NODE_KEYS = ("name", "states", "cuts", "gap_state", "unseen")


def upgrade(document: dict[str, Any], version: int) -> dict[str, Any]:
    """Add what later versions have. `read_variable` and `read_field` know their own new keys."""
    document = _from_version_1(document) if version == 1 else document
    if version <= 2:
        document["networks"] = [network | {"card": None} for network in document["networks"]]
        document["columns"] = list(map(_with_century, document["columns"]))
    if version <= 3 and document["learner"] == "NetworkEnsemble":  # whose members were counted
        document["options"] = {k: v for k, v in document["options"].items() if k != "alpha"}
    for card in (network["card"] for network in document["networks"]):
        if card and "trends" not in card:
            card |= {"trends": [], "lines": [], "span": None, "scale_is_estimated": False}
            card["rules"] = [rule | {"neutral": None, "reason": None} for rule in card["rules"]]
    return document


def _with_century(column: dict[str, Any]) -> dict[str, Any]:
    span = column["date_order"] and column["profile"] and column["profile"]["range"]
    return column | {
        "first_year": century_around(years_of(np.array(span or [], float))),
        "zone": [],
    }


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Add what version 1 lacks: each column is one node, and nothing is known of its rows."""
    networks = [_network(nodes) for nodes in document["networks"]]
    names = [node["name"] for node in networks[0]["nodes"][:-1]]
    plain: dict[str, Any] = {"date_order": None, "missing": [], "profile": None}
    return document | {
        "pooling": _POOLINGS.get(document["learner"], "single"),
        "layout": {},
        "scores": None,
        "columns": [{"name": name, "parts": {"value": name}, **plain} for name in names],
        "networks": networks,
    }


def _network(nodes: list[dict[str, Any]]) -> dict[str, Any]:
    plain = {"special": [], "dated": False, "band": None}
    return {
        "nodes": [{key: node[key] for key in _NODE_KEYS} | plain for node in nodes],
        "parents": [node["parents"] for node in nodes],
        "tables": [write_table(np.array(node["table"], np.float64)) for node in nodes],
        "interactions": None,
    }
