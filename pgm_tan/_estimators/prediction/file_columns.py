"""Finding a model's input columns in a file, and reading them as in training."""

import os
from collections.abc import Hashable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._data.files.column_types import typed_table
from pgm_tan._data.files.read import read_sheet
from pgm_tan._data.files.sheet import TEXT, Options, Sheet, check_formulas
from pgm_tan._data.schema.fields import Field
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.spelling.numbers import read_numbers
from pgm_tan._data.spelling.text import find_name, unguarded
from pgm_tan._data.tables.columns import as_number
from pgm_tan._network.model.model import Model
from pgm_tan._support.messages import listing, suggestion, warn

_LAYOUT = ("encoding", "separator", "decimal", "header", "names", "skip_rows", "sheet")


def with_read_options(model: Model, options: Options, date_order: str | None = None) -> Model:
    """Add to a model the options with which a file was read."""

    def field(each: Field) -> Field:
        markers = tuple(dict.fromkeys([*each.missing, *options.markers(str(each.name))]))
        order = each.date_order and (date_order or each.date_order)
        return replace(each, missing=markers, date_order=order)

    fields = tuple(map(field, model.schema.fields))
    layout = {**model.schema.layout, **_given(options)}
    return model.with_schemas(lambda schema: replace(schema, fields=fields, layout=layout))


def read_inputs(
    path: str | os.PathLike[str], options: Options, schema: Schema
) -> tuple[Sheet, pd.DataFrame]:
    """Read a file's cells, and the model's columns among them.

    The training file's layout is assumed only if this file cannot be read without it, since it
    would garble a file that was saved in another way.
    """
    states = {str(state) for variable in schema.variables for state in variable.states}
    model_states = frozenset(states - {str(name) for name in (*schema.names, schema.target.name)})
    options = replace(
        options, model_states=model_states, training_decimal=schema.layout.get("decimal")
    )

    def read(chosen: Options) -> tuple[Sheet, pd.DataFrame]:
        sheet = _named_like(read_sheet(path, chosen), schema)
        found = _locate(sheet, schema)
        if chosen.scoring:  # Otherwise the reader has checked every column.
            check_formulas(sheet, found.values())
        sheet = _in_training_units(sheet, found, schema)
        return sheet, model_inputs(sheet, chosen, schema)

    try:
        return read(options)
    except ValueError as error:
        remembered = {name: schema.layout[name] for name in _LAYOUT if name in schema.layout}
        if remembered.keys() <= _given(options).keys():
            raise
        try:
            return read(replace(options, **(remembered | _given(options))))
        except (TypeError, ValueError):
            raise error from None


def read_for(model: Model, path: str | os.PathLike[str], options: Options) -> pd.DataFrame:
    """Read a whole file, with the model's columns under its names and in its states."""
    schema = with_read_options(model, options).schema
    sheet, inputs = read_inputs(path, options, schema)
    own = {typed: name for name, typed in _locate(sheet, schema).items()}
    table = sheet.cells.rename(columns=own)
    for name, cells in inputs.items():
        table[name] = _as_states(cells, schema)
    return (table if schema.by_name else table.reindex(columns=schema.names)).reset_index(drop=True)


def model_inputs(sheet: Sheet, options: Options, schema: Schema) -> pd.DataFrame:
    """Give the model's columns under its names, then the class if it is there.

    Only numbers are read here, since their decimal mark is the file's. Every other cell goes to
    the schema as it was typed, and so means what it would in a DataFrame.
    """
    found = _locate(sheet, schema)
    cells = sheet.cells[list(found.values())].set_axis(list(map(str, found)), axis=1)
    _warn_of_empty_states(cells, sheet, schema)
    for node in (node for node in schema.variables if node.name in found):
        if (spellings := _guarded_spellings(node)) and cells[str(node.name)].dtype == TEXT:
            cells[str(node.name)] = cells[str(node.name)].replace(spellings)
    nodes = (node for node in schema.observed if node.name in found and not node.dated)
    raw = (node for node in nodes if not _names_states(cells[str(node.name)], node))
    if kinds := {str(node.name): "numeric" for node in raw if node.holds_numbers}:
        marked = {str(field.name): field.missing for field in schema.fields}
        numbers = replace(sheet, cells=cells[list(kinds)])
        cells[list(kinds)] = typed_table(numbers, replace(options, missing_values=marked), kinds)
    return cells.set_axis(pd.Index(list(found), tupleize_cols=False), axis=1)


def _guarded_spellings(node: Variable) -> dict[str, str]:
    """Match states such as ``@home`` with or without the apostrophe that a CSV file gives them."""
    bare = {state: unguarded(state) for state in node.states if isinstance(state, str)}
    others = {
        text if text != state else f"'{text}": state
        for state, text in bare.items()
        if text.startswith(tuple("-+=@"))
    }
    return {text: state for text, state in others.items() if text not in bare}


def _in_training_units(sheet: Sheet, found: dict[Hashable, str], schema: Schema) -> Sheet:
    """Take a workbook's percentages as they are shown, unless the model knows them as shares."""
    cells, fields = sheet.cells.copy(deep=False), {field.name: field for field in schema.fields}
    for node in schema.variables:
        if (name := found.get(node.name)) is None or name not in sheet.percentages:
            continue
        field, shown = fields.get(node.name, Field.plain(node.name)), sheet.percentages[name]
        in_percent = node.name in schema.layout.get("percent", ())
        if in_percent or _fits_percentages(node, field, shown, sheet.decimal):
            cells[name] = shown.mask(cells[name].isin(field.missing), cells[name])
    return replace(sheet, cells=cells, percentages={})


def _fits_percentages(node: Variable, field: Field, shown: pd.Series, decimal: str) -> bool:
    """Judge by the size of its numbers whether a model that saw no percent sign has 13.5 or 0.135.

    Sizes up to 1 are always taken for shares, so that a few small new values change nothing.
    """
    if node.cuts is None:
        if any("%" in str(state) for state in node.values):
            return True
        known: Any = [as_number(state) for state in node.values]
    else:
        profile = field.profile
        known = (profile and profile.quantiles) or node.cuts or (profile and profile.span) or ()
    trained = _typical_size(known)
    now = _typical_size(read_numbers(shown.tolist(), "," if decimal == "," else "."))
    return trained > 1 and now < 10 * trained  # Ten is halfway between the two readings.


def _typical_size(numbers: Any) -> float:
    sizes = np.abs(np.array(numbers, float))
    return float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else 0.0


def _names_states(cells: pd.Series, node: Variable) -> bool:
    """A network that came back takes its bins by name too, as `discretize` gives them."""
    names = [*node.aliases[: node.code_of_missing], *node.states[: node.n_ordered]]
    return bool(node.aliases) and bool(cells.isin(names).any())


def _warn_of_empty_states(cells: pd.DataFrame, sheet: Sheet, schema: Schema) -> None:
    """Text files write an empty text and a missing value alike, and training may have had both."""
    if "stored" in sheet.kinds.values():
        return
    for field in schema.needed:
        doubtful = field.profile and field.profile.n_missing and "" in field.profile.variable.states
        if doubtful and (cells[str(field.name)] == "").any():
            warn(
                f"In training, column {field.name!r} had both missing values and empty texts, "
                "which this file cannot tell apart. Its empty cells are taken as empty texts. "
                "Write ? for a missing value, or use Parquet."
            )


def _locate(sheet: Sheet, schema: Schema) -> dict[Hashable, str]:
    """Find the file's name for each needed column, and for the class if it is there."""
    typed = dict(zip(schema.own_names(sheet.cells), sheet.cells, strict=True))
    found: dict[Hashable, Any] = {
        name: typed[name] if name in typed else find_name(name, sheet.cells)
        for name in (*schema.needed_names, *schema.parts_among(typed), schema.target.name)
    }
    if absent := [name for name in schema.needed_names if found[name] is None]:
        spare = sheet.cells.columns.difference(list(filter(None, found.values())), sort=False)
        raise ValueError(
            f"The table lacks columns that the model needs: {listing(absent)}."
            f"{suggestion(absent[0], spare)} If they go by other names, rename them with --names. "
            "Otherwise add them, empty if their values are not known."
        )
    target = found.pop(schema.target.name)
    return found if target in (None, *found.values()) else found | {schema.target.name: target}


def _given(options: Options) -> dict[str, Any]:
    chosen, default = asdict(options), asdict(Options())
    return {name: chosen[name] for name in _LAYOUT if chosen[name] != default[name]}


def _as_states(cells: pd.Series, schema: Schema) -> pd.Series:
    """Spell each text as the state that it means, and a missing value as a missing value."""
    field = next(
        (each for each in schema.needed if each.name == cells.name), Field.plain(cells.name)
    )
    if field.date_order or schema.variables[schema.positions[field.name]].cuts is not None:
        return cells
    variable = schema.variables[schema.positions[field.name]]
    states = [*variable.states[: variable.code_of_missing], None]

    def meant(cell: Any) -> Any:
        code = variable.code(field.read_value(cell)[field.name])
        return cell if code is None else states[code]

    codes, distinct = pd.factorize(cells)
    values = pd.Series([*map(meant, distinct), None], dtype=object)
    return values.take(codes).set_axis(cells.index).infer_objects()


def _named_like(sheet: Sheet, schema: Schema) -> Sheet:
    """Name the columns of a file with no header: the model's, with or without the class."""
    if sheet.named or set(map(str, schema.needed_names)) <= set(sheet.cells):
        return sheet
    names = list(map(str, schema.names))
    if sheet.cells.shape[1] == len(names) + 1:
        ends = [at for at in (len(names), 0) if _holds(sheet.cells.iloc[:, at], schema.target)]
        if len(ends) == 1:
            names.insert(ends[0], str(schema.target.name))
    if sheet.cells.shape[1] != len(names):
        raise ValueError(
            f"The table has no header, and it is not clear which of its {sheet.cells.shape[1]} "
            f"columns are the model's {len(names)}: {listing(names)}. Name them all with --names, "
            "or pass --header if the first row holds names."
        )
    renamed = dict(zip(sheet.cells, names, strict=True))
    return replace(
        sheet,
        cells=sheet.cells.set_axis(names, axis=1),
        percentages={renamed[name]: shown for name, shown in sheet.percentages.items()},
        unsaved={renamed.get(name, name): cells for name, cells in sheet.unsaved.items()},
    )


def _holds(cells: pd.Series, variable: Variable) -> bool:
    return all(variable.code(cell) is not None for cell in cells.unique())
