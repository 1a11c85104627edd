"""Writing a network in other tools' formats, through pgmpy's writers."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pgm_tan._formats.as_pgmpy import as_pgmpy
from pgm_tan._formats.nodes import NOTE_KEY
from pgm_tan._formats.safe_names import OriginalNames, with_safe_names
from pgm_tan._formats.schema_note import write_note
from pgm_tan._inference.dag import Dag
from pgm_tan._model.labelled import LabelledNetwork
from pgm_tan._schema.variables import Variable, unused
from pgm_tan._support.arrays import Floats
from pgm_tan._support.atomic import replacing

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


def export(network: LabelledNetwork, path: str | os.PathLike[str]) -> OriginalNames:
    """Write a network in the format that the path's extension names."""
    extension = Path(path).suffix.lower()
    if extension == ".xlsx" and network.card:
        from pgm_tan._formats.card_workbook import write_card

        with replacing(path) as draft:
            write_card(network.card, network.schema, draft)
        return OriginalNames({}, {})
    if extension not in WRITERS:
        raise ValueError(
            f"Cannot export to {str(path)!r}: end its name in one of {', '.join(WRITERS)}; or, "
            "for a scorecard, in .xlsx."
        )
    renamed, original = with_safe_names(network.schema.variables)
    parts = (renamed, network.dag)
    model = as_pgmpy(*(parts if WRITERS[extension] is _xmlbif else _with_two_states(*parts)))
    model.name = "classifier"
    note = write_note(network.schema, safe_names=True)
    with replacing(path) as draft:
        draft.write_text(
            WRITERS[extension](model, note and f"{NOTE_KEY} = {note}"), encoding="utf-8"
        )
    return original


def _bif(model: "DiscreteBayesianNetwork", note: str | None) -> str:
    from pgmpy.readwrite import BIFWriter

    return (f"// {note}\n" if note else "") + str(BIFWriter(model))


def _xmlbif(model: "DiscreteBayesianNetwork", note: str | None) -> str:
    from pgmpy.readwrite import XMLBIFWriter

    writer = XMLBIFWriter(model)
    writer.properties[next(iter(model))].text = note  # on a node, where pgmpy's reader keeps it
    for name, element in writer.properties.items():
        if not element.text:  # Weka fails on a property without text
            writer.variables[name].remove(element)
    return str(writer)


def _net(model: "DiscreteBayesianNetwork", note: str | None) -> str:
    from pgmpy.readwrite import NETWriter

    # Left alone, the writer rounds to eight decimals, which makes rare states impossible.
    writer = NETWriter(model)
    writer.net_cpd = lambda name: _nested(np.moveaxis(writer.tables[name], 0, -1))
    return (f"% {note}\n" if note else "") + str(writer)


def _nested(table: Floats) -> str:
    if table.ndim == 1:
        return f"({' '.join(np.format_float_positional(p, trim='0') for p in table)})"
    return "({})".format("\n  ".join(map(_nested, table)))


WRITERS = {".bif": _bif, ".xmlbif": _xmlbif, ".xml": _xmlbif, ".bifxml": _xmlbif, ".net": _net}


def _with_two_states(variables: list[Variable], dag: Dag) -> tuple[list[Variable], Dag]:
    """Give each variable of one state, which pyAgrum refuses, a second of probability zero."""
    variables = [
        replace(v, states=(*v.states, unused("never", [v.states[0].lower()])))
        if len(v.states) == 1
        else v
        for v in variables
    ]
    tables = []
    for table in dag.tables:
        if table.shape[-1] == 1:
            table = np.concatenate([table, np.zeros_like(table)], axis=-1)
        tables.append(np.broadcast_to(table, np.maximum(table.shape, 2)))
    return variables, replace(dag, tables=tuple(tables))
