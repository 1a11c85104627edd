"""The note that goes out with a network, so that it reads raw rows again when it comes back.

A note is the model file's account of the columns and nodes, compressed and in hexadecimal digits,
which no tool's reader takes for a keyword. The tables are not in it, since the user may edit them.
Nor are the columns' profiles, which tell of the training rows and are not needed to read new ones.
"""

import json
import zlib
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace

from pgm_tan._data.schema.fields import Field
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.spelling.text import require_name
from pgm_tan._formats.model_file import WRONG_SHAPES, read_schema, write_schema
from pgm_tan._formats.nodes import NOTE_KEY, Bands, Node, Nodes, with_class
from pgm_tan._formats.parts import require, write_variable
from pgm_tan._formats.safe_names import with_aliases, with_safe_names
from pgm_tan._network.model.model import LabelledNetwork
from pgm_tan._support.messages import listing, warn

_MOST_BYTES = 2**27


def write_note(schema: Schema, safe_names: bool) -> str | None:
    """Describe a network's nodes, unless a name or a state is of a type that cannot be saved."""
    schema = replace(schema, fields=tuple(replace(field, profile=None) for field in schema.fields))
    try:
        networks = [{"nodes": [write_variable(variable) for variable in schema.variables]}]
        data = {**write_schema(schema), "networks": networks, "safe_names": safe_names}
    except TypeError:
        return None
    return zlib.compress(json.dumps(data).encode()).hex()


def restore(nodes: Nodes, note: str | None, target: Hashable) -> LabelledNetwork:
    """Choose the class of some nodes, and read each as its note says, as far as that still fits."""
    if note is None:
        return with_class(nodes, target)
    try:
        schema, safe_names = _read_note(note)
    except (*WRONG_SHAPES, zlib.error) as error:
        raise ValueError(
            f"The network's note of its cuts and names is damaged ({error}), so it cannot read raw "
            f"values. Export it again; or delete the line with {NOTE_KEY}, and give it states."
        ) from None
    written = with_safe_names(schema.variables)[0] if safe_names else schema.variables
    pairs = [(w, own) for w, own in zip(written, schema.variables, strict=True) if w.name in nodes]
    names = {name: name for name in nodes} | {w.name: own.name for w, own in pairs}
    if len(set(names.values())) < len(names):
        raise ValueError("A node was added under the original name of another. Rename it.")
    intact = {w.name: (w, own) for w, own in pairs if _has_states(nodes[w.name], w)}
    # The model's own order of nodes comes first, whatever order a file has.
    order = dict.fromkeys([*(w.name for w, _ in pairs), *nodes])
    nodes = {names[name]: _as_original(name, nodes, names, intact) for name in order}
    target = names.get(target, target)
    target = target if target in nodes else require_name(target, nodes, "target")

    known = {own.name: own for _, own in intact.values() if own.name != target}
    known.pop(schema.target.name, None)
    fields = list(_fields(schema, known, set(nodes)))
    read = {part for field in fields for part in field.parts.values()} & known.keys()
    bands = {
        name: (fine, own.band.groups)
        for name, own in known.items()
        if own.band and (fine := schema.nodes[own.band.fine].name) in read
    }
    _warn_of_loose_bands(nodes, bands)
    network = with_class(nodes, target, bands)
    plain = [field for field in network.schema.fields if field.name not in read]
    changed = [f.name for f in plain if f.name in schema.positions and f.name != schema.target.name]
    if changed:
        warn(
            f"{listing(changed)} can no longer be read from raw values, as the states have changed "
            "or the node that they come from is gone or is the target. Give each a column that "
            "holds its states, with missing values where they are not known."
        )
    variables = tuple(known[v.name] if v.name in read else v for v in network.schema.nodes)
    by_name = schema.by_name or bool(plain)
    layout = {**schema.layout, "safe_names": True}  # so that a model file of it takes them too
    restored = Schema((*fields, *plain), variables, network.schema.target, by_name, layout)
    return replace(network, schema=with_aliases(restored))


def _read_note(note: str) -> tuple[Schema, bool]:
    unpacker = zlib.decompressobj()
    text = unpacker.decompress(bytes.fromhex(note), _MOST_BYTES)
    require(unpacker.eof, "it is cut short or too long")
    data = json.loads(text)
    return read_schema(data), bool(data["safe_names"])


def _has_states(node: Node, written: Variable) -> bool:
    """Allow any order, and the impossible second state that some formats give a lone one."""
    own = set(written.states)
    spare = [place for place, state in enumerate(node.states) if state not in own]
    complete = len(node.states) - len(spare) == len(written.states)
    return complete and not node.table[..., spare].any()


def _as_original(
    name: Hashable,
    nodes: Nodes,
    names: Mapping[Hashable, Hashable],
    intact: Mapping[Hashable, tuple[Variable, Variable]],
) -> Node:
    """Give a node its original names, and each axis of its table the original order of states."""
    node, table = nodes[name], nodes[name].table
    for axis, member in enumerate((*node.parents, name)):
        if member in intact:
            places = {state: place for place, state in enumerate(nodes[member].states)}
            table = table.take([places[state] for state in intact[member][0].states], axis)
    states = intact[name][1].states if name in intact else node.states
    return Node(states, tuple(names[parent] for parent in node.parents), table)


def _fields(
    schema: Schema, known: Mapping[Hashable, Variable], present: set[Hashable]
) -> Iterator[Field]:
    """Keep the columns, less any name that now belongs to the class or to a changed node."""
    taken = present - known.keys()
    for field in schema.fields:
        if field.name not in taken:
            parts = {kind: name for kind, name in field.parts.items() if name not in taken}
            yield replace(field, parts=parts)


def _warn_of_loose_bands(nodes: Nodes, bands: Bands) -> None:
    """Name the columns whose edited tables no longer tie each state to one band."""
    loose = []
    for band, (fine, groups) in bands.items():
        table, parents = nodes[fine].table, nodes[fine].parents
        if band in parents:
            table = table.swapaxes(parents.index(band), -2).copy()
            table[..., list(groups), range(len(groups))] = 0
        if table.any():
            loose.append(fine)
    if loose:
        warn(
            f"The tables of {listing(loose)} allow states outside their bands. A band is still "
            "read from its column, so give pgmpy both as evidence to get the same answers."
        )
