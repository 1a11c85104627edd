"""The model file. Its format is a promise to users: see docs/model-file.md before changing it."""

import json
import os
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pgm_tan._core.arrays import Floats
from pgm_tan._core.network import parents_first
from pgm_tan._data.variables import Variable
from pgm_tan._formats.json_values import read_value, write_option, write_value
from pgm_tan._formats.labelled import LabelledNetwork
from pgm_tan._support.atomic import replacing

FORMAT = "pgm-tan model"
VERSION = 1


@dataclass(frozen=True)
class SavedModel:
    """Everything in a model file."""

    learner: str  # the name of the class
    options: dict[str, Any]
    columns_by_name: bool
    networks: tuple[LabelledNetwork, ...]
    history: list[tuple[Hashable, Hashable, float]] = field(default_factory=list)


def write_model(model: SavedModel, path: str | os.PathLike[str]) -> None:
    """Write a model file, whole or not at all."""
    document = {
        "format": FORMAT,
        "version": VERSION,
        "learner": model.learner,
        "options": {name: write_option(value) for name, value in model.options.items()},
        "columns_by_name": model.columns_by_name,
        "history": [[write_value(value) for value in step] for step in model.history],
        "networks": [_write_network(network) for network in model.networks],
    }
    with replacing(path) as draft:
        draft.write_text(json.dumps(document, allow_nan=False) + "\n", encoding="utf-8")


def read_model(path: str | os.PathLike[str]) -> SavedModel:
    """Read a model file, checking that its parts fit together."""
    try:
        document = json.loads(Path(path).expanduser().read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is not a whole pgm-tan model file: it is truncated, or not JSON ({error}). "
            "Give a file from save() or pgm-tan fit."
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(
            f"{path} is not a pgm-tan model file. Give a file from save() or pgm-tan fit."
        )
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, which is newer than this pgm-tan reads "
            f"({VERSION}). Upgrade pgm-tan."
        )
    with reporting_damage(path):
        _require(type(version) is int and version == VERSION, f"its version is {version!r}")
        return _read_document(document)


@contextmanager
def reporting_damage(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn whatever a file of the wrong shape provokes into one kind of error."""
    try:
        yield
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as e:
        cause = f"it lacks {e}" if isinstance(e, KeyError) else str(e).rstrip(".")
        raise ValueError(
            f"The model file {path} is damaged or inconsistent: {cause}. "
            "Restore it, or fit and save the model again."
        ) from None


def _write_network(network: LabelledNetwork) -> list[dict[str, Any]]:
    return [
        {
            "name": write_value(variable.name),
            "states": [write_value(state) for state in variable.states],
            "cuts": variable.cuts,
            "gap_state": variable.gap_state,
            "unseen": sorted(variable.unseen),
            "parents": [int(parent) for parent in parents],
            "table": table.tolist(),
        }
        for variable, parents, table in zip(
            network.variables, network.parents, network.tables, strict=True
        )
    ]


def _read_document(document: dict[str, Any]) -> SavedModel:
    networks = tuple(_read_network(nodes) for nodes in document["networks"])
    _require(len(networks) > 0, "it has no network")
    first = networks[0]
    alike = all(n.names == first.names and n.variables[-1] == first.variables[-1] for n in networks)
    _require(alike, "its networks differ in their columns or classes")
    history = [
        (parent, child, float(score)) for parent, child, score in read_value(document["history"])
    ]
    _require(type(document["columns_by_name"]) is bool, "columns_by_name is not true or false")
    options = {name: read_value(value) for name, value in document["options"].items()}
    return SavedModel(
        str(document["learner"]), options, document["columns_by_name"], networks, history
    )


def _read_network(nodes: list[dict[str, Any]]) -> LabelledNetwork:
    variables = tuple(_read_variable(node) for node in nodes)
    _require(len({v.name for v in variables}) == len(nodes) > 1, "it needs distinct nodes")
    parents = tuple(tuple(node["parents"]) for node in nodes)
    for variable, group in zip(variables, parents, strict=True):
        _require(_are_positions(group, len(nodes)), f"{variable.name!r} has unknown parents")
    parents_first(parents)
    tables = tuple(
        _read_table(node["table"], [*(variables[parent] for parent in group), variable])
        for node, group, variable in zip(nodes, parents, variables, strict=True)
    )
    return LabelledNetwork(variables, parents, tables)


def _read_variable(node: dict[str, Any]) -> Variable:
    name, states, gap_state = (
        read_value(node["name"]),
        read_value(node["states"]),
        node["gap_state"],
    )
    distinct = isinstance(states, list) and 0 < len(states) == len(set(states) - {None})
    _require(distinct, f"the states of {name!r} are not distinct")
    marks = type(gap_state) is bool and _are_positions(node["unseen"], len(states))
    _require(marks, f"the gap or unseen states of {name!r} are not among its states")
    cuts = None if node["cuts"] is None else tuple(map(float, node["cuts"]))
    if cuts is not None:
        rising = bool(np.isfinite(cuts).all()) and list(cuts) == sorted(set(cuts))
        fitting = len(states) == len(cuts) + 1 + gap_state
        _require(rising and fitting, f"the cuts of {name!r} do not fit its states")
    return Variable(name, tuple(states), cuts, gap_state, frozenset(node["unseen"]))


def _read_table(numbers: Any, family: list[Variable]) -> Floats:
    table, name = np.array(numbers, np.float64), family[-1].name
    shape = tuple(len(variable.states) for variable in family)
    _require(table.shape == shape, f"the table of {name!r} has shape {table.shape}, not {shape}")
    in_range = bool(((table > 0) & (table <= 1 + 1e-9)).all())
    proper = in_range and bool((abs(table.sum(axis=-1) - 1) < 1e-9).all())
    _require(proper, f"the table of {name!r} does not hold positive probabilities that sum to 1")
    return table


def _are_positions(values: Any, length: int) -> bool:
    valid = all(type(value) is int and 0 <= value < length for value in values)
    return valid and len(set(values)) == len(values)


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
