"""The model file. Its format is a promise to users: see docs/model-file.md before changing it."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from graphlib import CycleError
from pathlib import Path
from typing import Any

import numpy as np

from pgm_tan._data.schema.encoding import add_bands
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable, count_states
from pgm_tan._data.tables.weights import BASES, UnitSummary
from pgm_tan._formats import older_versions, parts
from pgm_tan._formats.parts import are_positions, read_value, require, write_value
from pgm_tan._formats.readers import READERS
from pgm_tan._formats.safe_names import with_aliases
from pgm_tan._network.inference.chordal import parents_first
from pgm_tan._network.inference.dag import Dag
from pgm_tan._network.model.model import POOLINGS, Histogram, LabelledNetwork, Model, Step
from pgm_tan._support.atomic import replacing

FORMAT = "pgm-tan model"
VERSION = 4

WRONG_SHAPES = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


def write_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model file, whole or not at all."""
    if Path(path).suffix.lower() in READERS:
        raise ValueError(
            f"A model is saved as JSON, which {path} would hide. Use .json, or export()."
        )
    document = {"format": FORMAT, "version": VERSION, **write_document(model)}
    with replacing(path) as draft:
        draft.write_text(json.dumps(document, allow_nan=False) + "\n", encoding="utf-8")


def read_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file of any version, checking that its parts fit together."""
    try:
        document = json.loads(Path(path).expanduser().read_bytes())
    except (ValueError, RecursionError) as error:
        if Path(path).suffix.lower() in READERS:
            raise ValueError(
                f"{path} is a network, which does not say what its class is. Name it with "
                "load(path, target=...), or make a model file with pgm-tan load NETWORK --target "
                "NAME --output model.json."
            ) from None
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
        require(type(version) is int and version >= 1, f"its version is {version!r}")
        return read_document(older_versions.upgrade(document, document["version"]))


@contextmanager
def reporting_damage(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn whatever a file of the wrong shape provokes into one kind of error."""
    try:
        yield
    except WRONG_SHAPES as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(
            f"The model file {path} is damaged or inconsistent: {cause}. "
            "Restore it, or fit and save the model again."
        ) from None


def write_document(model: Model) -> dict[str, Any]:
    """Turn a model into JSON data."""
    return {
        "learner": model.learner,
        "options": model.options,
        "pooling": model.pooling,
        **write_schema(model.schema),
        "history": [[write_value(value) for value in step] for step in model.history],
        "scores": model.scores and [histogram._asdict() for histogram in model.scores],
        "units": model.units and {k: write_value(v) for k, v in model.units._asdict().items()},
        "networks": [_write_network(network) for network in model.networks],
    }


def read_document(document: dict[str, Any]) -> Model:
    """Undo `write_document`."""
    require(len(document["networks"]) > 0, "it has no network")
    schema = read_schema(document)
    # A network of ours that came back has no scores. Files of 1.x mark it only by its profiles.
    brought_back = document["learner"] == "PgmpyClassifier" and document["scores"] is None
    if brought_back and (schema.layout.get("safe_names") or any(f.profile for f in schema.fields)):
        schema = with_aliases(schema)
    networks = tuple(_read_network(network, schema) for network in document["networks"])
    pooling, options = document["pooling"], document["options"]
    require(pooling in POOLINGS, f"its pooling {pooling!r} is unknown")
    require(pooling != "single" or len(networks) == 1, f"it is one network, not {len(networks)}")
    require(
        pooling == "single" or all(n.dag.is_augmented for n in networks),
        "its arcs cannot be pooled",
    )
    require(isinstance(options, dict), "its options have no names")
    history = tuple(Step(a, b, float(score)) for a, b, score in read_value(document["history"]))
    if history:
        steps, arcs = [step[:2] for step in history[1:]], networks[0].arcs()
        require(
            len(steps) == len(arcs) and set(steps) == set(arcs),
            "its history does not match its arcs",
        )
    scores = None if document["scores"] is None else _read_scores(document["scores"], schema.target)
    units = _read_units(document["units"]) if document.get("units") else None  # from version 4 on
    return Model(networks, pooling, history, scores, str(document["learner"]), options, units)


def _read_units(data: dict[str, Any]) -> UnitSummary:
    units = UnitSummary(**{name: read_value(value) for name, value in data.items()})
    proper = units.basis in BASES and type(units.columns) is tuple and type(units.n_units) is int
    require(proper, "its account of the rows' units is odd")
    return units


def _write_network(network: LabelledNetwork) -> dict[str, Any]:
    pairs = network.interactions
    return {
        "nodes": [parts.write_variable(variable) for variable in network.schema.variables],
        "parents": [[int(parent) for parent in group] for group in network.dag.parents],
        "tables": [parts.write_table(table) for table in network.dag.tables],
        "interactions": None
        if pairs is None
        else [[int(a), int(b), float(pairs[a, b])] for a, b in pairs],
        "card": network.card and parts.write_card(network.card),
    }


def write_schema(schema: Schema) -> dict[str, Any]:
    """Turn the columns into JSON data. The nodes are written with each network."""
    nodes = {node.name: node for node in schema.nodes}
    return {
        "columns_by_name": schema.by_name,
        "layout": schema.layout,
        "columns": [parts.write_field(field, nodes) for field in schema.fields],
    }


def read_schema(document: dict[str, Any]) -> Schema:
    """Undo `write_schema`, with the nodes of the first network."""
    *nodes, target = _read_variables(document["networks"][0])
    by_name, layout = document["columns_by_name"], document["layout"]
    require(type(by_name) is bool, "columns_by_name is not true or false")
    require(isinstance(layout, dict), "its layout has no names")
    named = {node.name: node for node in nodes}
    fields = tuple(parts.read_field(column, named) for column in document["columns"])
    read = [name for field in fields for name in field.parts.values()]
    distinct = len({field.name for field in fields}) == len(fields) and len(set(read)) == len(read)
    sourced = {node.name for node in nodes if node.band is None} <= set(read)
    require(distinct and sourced, "its nodes do not match its columns")
    return Schema(fields, tuple(nodes), target, by_name, layout)


def _read_variables(network: dict[str, Any]) -> list[Variable]:
    variables = [parts.read_variable(node) for node in network["nodes"]]
    require(len({v.name for v in variables}) == len(variables) > 1, "it needs distinct nodes")
    require(variables[-1].band is variables[-1].cuts is None, "its class is not categorical")
    n_read = sum(variable.band is None for variable in variables[:-1])
    for node, (variable, band) in enumerate((v, v.band) for v in variables):
        if band is not None:
            fitting = node >= n_read and are_positions([band.fine], n_read)
            fitting = fitting and len(band.groups) == len(variables[band.fine].states)
            fitting = fitting and are_positions(set(band.groups), len(variable.states))
            require(fitting, f"the band {variable.name!r} does not fit its column")
    return variables


def _read_network(data: dict[str, Any], first: Schema) -> LabelledNetwork:
    *nodes, target = variables = _read_variables(data)
    read = [node.name for node in nodes if node.band is None]
    alike = read == [node.name for node in first.observed] and target == first.target
    require(alike, "its networks differ in their columns or classes")
    schema = first if tuple(nodes) == first.nodes else first.with_nodes(nodes)
    dag, interactions = _read_dag(data, variables), _read_interactions(data, len(nodes))
    card = data["card"] and parts.read_card(data["card"], schema.observed)
    if card:  # the card scores whole rows and the tables answer all else, so they have to agree
        codes = np.random.default_rng(0).integers(count_states(nodes), size=(64, len(nodes))).T
        add_bands(nodes, codes := codes.astype(schema.code_type, order="C"))
        logs = sum(f.logs[tuple([*codes, np.c_[[0, 1]]][n] for n in f.nodes)] for f in dag.factors)
        with np.errstate(all="ignore"):  # a damaged scale gives NaN, which fails the test below
            difference = np.abs(np.diff(logs - card.class_scores(codes), axis=0)).max()
        require(len(target.states) == 2 and difference < 1e-6, "its card and its tables disagree")
    return LabelledNetwork(schema, dag, interactions, card)


def _read_dag(data: dict[str, Any], variables: Sequence[Variable]) -> Dag:
    parents = tuple(map(tuple, data["parents"]))
    for variable, group in zip(variables, parents, strict=True):
        require(are_positions(group, len(variables)), f"{variable.name!r} has unknown parents")
    try:
        parents_first(parents)
    except CycleError:
        raise ValueError("its arcs form a cycle") from None
    tables = tuple(
        parts.read_table(table, [*(variables[parent] for parent in group), variable])
        for table, group, variable in zip(data["tables"], parents, variables, strict=True)
    )
    return Dag(parents, tables)


def _read_interactions(data: dict[str, Any], n_nodes: int) -> dict[tuple[int, int], float] | None:
    if data["interactions"] is None:
        return None
    sizes = {(first, second): float(size) for first, second, size in data["interactions"]}
    require(all(are_positions(pair, n_nodes) for pair in sizes), "an interaction has unknown nodes")
    return sizes


def _read_scores(data: list[Any], target: Variable) -> tuple[Histogram, ...]:
    def histogram(label: Any, cuts: Any, counts: Any) -> Histogram:
        return Histogram(
            parts.read_cuts(cuts, label), parts.read_counts(counts, len(cuts) + 1, label)
        )

    return tuple(histogram(label, **each) for label, each in zip(target.states, data, strict=True))
