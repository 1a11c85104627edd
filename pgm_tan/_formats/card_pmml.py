"""A scorecard as a PMML 4.4 Scorecard, with a characteristic for each of its blocks.

Derived fields read categories and dates. A row that no attribute fits has no valid result, so a
date that cannot be read is an error, and never a missing value.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, indent, tostring

from pgm_tan._data.schema.date_parts import as_timestamp
from pgm_tan._data.schema.fields import Field
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable, unused
from pgm_tan._formats.card_values import text_keys
from pgm_tan._formats.sql.codes import cycle_codes
from pgm_tan._network.model.card import COMPARISONS, PASSES, Card, Condition
from pgm_tan._network.model.card_blocks import Block, Line, all_blocks
from pgm_tan._network.model.card_text import how_to_apply
from pgm_tan._support.types import Bools
from pgm_tan._version import __version__

_NAMESPACE = "http://www.dmg.org/PMML-4_4"
_OPERATORS = dict(
    zip(COMPARISONS, ("lessOrEqual", "greaterThan", "lessThan", "greaterOrEqual"), strict=True)
)
# pypmml misreads an element's text if it has square brackets, so the patterns here have none.
_ISO_MOMENT = r"^\d{4}-(0\d|10|11|12)-(0|1|2|3)\d(( |T)(0|1|2)\d:\d\d(:\d\d)?)?$"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_N_REASONS, _NO_MOMENT = 4, "0000-00-00T00:00:00"
# Where each piece of an ISO text starts, from 1, and its length.
_PIECES = {"year": (1, 4), "month": (6, 2), "day": (9, 2)}
_PIECES |= {"hour": (12, 2), "minute": (15, 2), "second": (18, 2)}


class _Reading(NamedTuple):
    """The field that predicates test for an attribute, with the code of each category's key."""

    name: str
    field: Field
    variable: Variable
    is_folded: bool = False
    keys: Mapping[Any, int] = {}


def write_pmml(card: Card, schema: Schema, path: Path) -> None:
    """Write the card. Its outputs are ``points``, the positive class's probability and reasons."""
    fields, readings = schema.needed, _readings(card, schema)
    taken = {*map(str, schema.names), *(reading.name for reading in readings)}
    inputs = [
        _tag("MiningField", name=f.name, invalidValueTreatment="returnInvalid") for f in fields
    ]
    blocks = all_blocks(card)
    characteristics = [_characteristic(schema, readings, n, own) for n, own in enumerate(blocks)]
    constant = _tag("Attribute", _tag("True"), partialScore=0, reasonCode="none")
    model = _tag(
        "Scorecard",
        _tag("MiningSchema", *inputs),
        _tag("Output", *_outputs(card, schema, taken)),
        _tag("LocalTransformations", *_derived_fields(readings)),
        _tag(
            "Characteristics",
            *characteristics or [_tag("Characteristic", constant, baselineScore=0)],
        ),
        modelName="scorecard",
        functionName="regression",
        initialScore=card.base,
        useReasonCodes="true",
        reasonCodeAlgorithm="pointsBelow",
        baselineMethod="max",
    )
    about = " ".join(how_to_apply(card, schema.target))
    root = _tag(
        "PMML",
        _tag("Header", _tag("Application", name="pgm_tan", version=__version__), description=about),
        _tag(
            "DataDictionary", *(_data_field(f, schema) for f in fields), numberOfFields=len(fields)
        ),
        model,
        xmlns=_NAMESPACE,
        version="4.4",
    )
    indent(root)
    text = tostring(root, "unicode")
    if found := _NOT_XML.search(text):
        raise ValueError(f"XML cannot hold {found[0]!r}, which a name or a value has. Remove it.")
    path.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n', "utf-8")


def _tag(tag: str, /, *children: Element | str, **attributes: Any) -> Element:
    made = Element(tag, {name: str(value) for name, value in attributes.items()})
    made.extend(child for child in children if not isinstance(child, str))
    made.text = "".join(child for child in children if isinstance(child, str)) or None
    return made


def _apply(function: str, *arguments: Any) -> Element:
    def argument(value: Any) -> Element:
        kind = "string" if isinstance(value, str) else "integer" if type(value) is int else "double"
        return value if isinstance(value, Element) else _tag("Constant", str(value), dataType=kind)

    return _tag("Apply", *map(argument, arguments), function=function)


def _field(name: Any) -> Element:
    return _tag("FieldRef", field=name)


def _is_numeric(field: Field, schema: Schema) -> bool:
    return not field.date_order and schema.nodes[schema.positions[field.name]].cuts is not None


def _data_field(field: Field, schema: Schema) -> Element:
    marks = [_tag("Value", value=mark, property="missing") for mark in ("", *field.missing)]
    if _is_numeric(field, schema):
        return _tag(
            "DataField", *marks[1:], name=field.name, optype="continuous", dataType="double"
        )
    return _tag("DataField", *marks, name=field.name, optype="categorical", dataType="string")


def _readings(card: Card, schema: Schema) -> list[_Reading]:
    """Say how each attribute is read. A number is tested as it comes."""
    taken, found = set(map(str, schema.names)), []
    for node, variable in enumerate(card.nodes):
        field = schema.fields[schema.owners[node]]
        name = (
            variable.name
            if _is_numeric(field, schema)
            else unused(f"{variable.name} as read", taken)
        )
        reading = _Reading(str(name), field, variable)
        if variable.cuts is None and field.date_order:
            reading = reading._replace(keys=cycle_codes(field, schema.part_of(node), variable))
        elif variable.cuts is None:
            reading = _Reading(*reading[:3], *text_keys(field, variable))
        found.append(reading)
    return found


def _derived_fields(readings: list[_Reading]) -> Iterator[Element]:
    for name, field, variable, is_folded, _ in readings:
        if field.date_order:
            yield from _date_fields(name, field, variable)
        elif variable.cuts is None:
            text = _apply("replace", _field(field.name), "(\\s|\xa0)+", " ")
            text = _apply("trimBlanks", _apply("lowercase", text) if is_folded else text)
            yield _derived(name, "string", _if_there(field.name, text))


def _if_there(name: Any, expression: Element) -> Element:
    return _apply("if", _apply("isNotMissing", _field(name)), expression)


def _derived(name: str, kind: str, expression: Element) -> Element:
    optype = "categorical" if kind == "string" else "continuous"
    return _tag("DerivedField", expression, name=name, optype=optype, dataType=kind)


def _date_fields(name: str, field: Field, variable: Variable) -> Iterator[Element]:
    """Read a part of a date from its ISO text. Time becomes the number YYYYMMDDhhmmss."""
    whole, part = f"{name}, in full", field.part_of(variable.name)
    padded = _apply("concat", _field(field.name), "T00:00:00")  # which also gives hh:mm its seconds
    is_iso = _apply("matches", _field(field.name), _ISO_MOMENT)
    # pypmml works out both branches of an "if", so the text must have all its pieces in any case.
    text = _apply("if", is_iso, padded, _NO_MOMENT)
    text.attrib |= {"mapMissingTo": _NO_MOMENT, "defaultValue": _NO_MOMENT}
    yield _derived(whole, "string", text)
    pieces = {piece: _apply("substring", _field(whole), *at) for piece, at in _PIECES.items()}
    if part == "weekday":
        for piece in ("year", "month", "day"):
            yield _derived(f"{name}, {piece}", "double", pieces[piece])
    pieces |= {"time": _apply("concat", *pieces.values()), "weekday": _weekday(name)}
    was_read = _apply("notEqual", _field(whole), _NO_MOMENT)
    yield _derived(name, "double", _apply("if", was_read, pieces[part]))


def _weekday(name: str) -> Element:
    """Zeller's congruence, with Monday as 1. January and February end the year before."""
    year, month, day = (_field(f"{name}, {piece}") for piece in ("year", "month", "day"))
    early = _apply("if", _apply("lessThan", month, 3), 1, 0)
    year, month = _apply("-", year, early), _apply("+", month, _apply("*", early, 12))
    terms = [
        (_apply("*", _apply("+", month, 1), 13), 5.0),
        (year, 4.0),
        (year, 400.0),
        (year, 100.0),
    ]
    *more, fewer = (_apply("floor", _apply("/", *pair)) for pair in terms)
    days = _apply("-", _apply("sum", day, year, 5, *more), fewer)
    return _apply(
        "+", _apply("-", days, _apply("*", _apply("floor", _apply("/", days, 7.0)), 7)), 1
    )


def _characteristic(schema: Schema, readings: list[_Reading], k: int, block: Block) -> Element:
    attributes = (
        _tag(
            "Attribute",
            _predicate(schema, readings, line),
            partialScore=line.points,
            reasonCode=line.reason or schema.names[schema.owners[line.node]],
        )
        for line in block.lines
    )
    tested = dict.fromkeys(str(schema.nodes[line.node].name) for line in block.lines)
    name = f"{k + 1}. {' and '.join(tested)}"
    return _tag("Characteristic", *attributes, name=name, baselineScore=block.best())


def _predicate(schema: Schema, readings: list[_Reading], line: Line) -> Element:
    """Test for a line's conditions, or else for its states. Only a missing value is not there."""
    parts = []
    for condition in line.conditions or [None]:
        reading = readings[schema.positions[condition.name] if condition else line.node]
        name, field, variable, *_ = reading
        states = condition.outcomes(variable) == PASSES if condition else line.states
        if variable.cuts is None:
            test = _category_test(reading, states)
        else:
            test = _number_test(name, condition, variable)
        is_there = _tag("SimplePredicate", field=name, operator="isNotMissing")
        is_missing = _tag("SimplePredicate", field=field.name, operator="isMissing")
        ways = [is_missing] * int(states[-1])
        ways += [_joined("and", [is_there, test])] * (test.tag != "False")
        parts.append(_joined("or", ways or [test]))
    return _joined("and", parts)


def _category_test(reading: _Reading, states: Bools) -> Element:
    """List the keys of some states or, if a new value is among them, those of all others."""
    negated = bool(states[reading.variable.code_of_unseen])
    keys = [str(key) for key, code in reading.keys.items() if states[code] != negated]
    return _among(reading.name, negated, keys, "real" if reading.field.date_order else "string")


def _number_test(name: str, condition: Condition | None, variable: Variable) -> Element:
    if condition is None:
        return _tag("False")
    values = [
        re.sub(r"\D", "", as_timestamp(value).isoformat())[:14] if variable.dated else repr(value)
        for value in condition.values
    ]
    if condition.test in COMPARISONS:
        return _tag(
            "SimplePredicate", field=name, operator=_OPERATORS[condition.test], value=values[0]
        )
    return _among(name, condition.test == "is not", values, "real")


def _among(name: str, negated: bool, values: list[str], kind: str) -> Element:
    """Put plain values in an array. Engines differ in how they read its quotes and brackets."""
    plain = dict.fromkeys(value for value in values if re.fullmatch(r"[-+.\w]+", value))
    operator = "notEqual" if negated else "equal"
    others = (value for value in values if value not in plain)
    tests = [_tag("SimplePredicate", field=name, operator=operator, value=v) for v in others]
    if plain:
        array = _tag("Array", " ".join(plain), n=len(plain), type=kind)
        operator = "isNotIn" if negated else "isIn"
        tests.append(_tag("SimpleSetPredicate", array, field=name, booleanOperator=operator))
    return _joined("and" if negated else "or", tests or [_tag("True" if negated else "False")])


def _joined(operator: str, parts: list[Element]) -> Element:
    return (
        parts[0] if len(parts) == 1 else _tag("CompoundPredicate", *parts, booleanOperator=operator)
    )


def _outputs(card: Card, schema: Schema, taken: set[str]) -> Iterator[Element]:
    points = unused("points", taken)
    scale, number = card.scale, {"optype": "continuous", "dataType": "double"}
    yield _tag("OutputField", name=points, feature="predictedValue", **number)
    doublings = _apply("/", _apply("-", _field(points), scale.score), scale.points_to_double)
    odds = _apply("*", scale.odds, _apply("pow", 2.0, doublings))
    name = unused(f"p_{schema.target.states[scale.positive]}", taken)
    chance = _apply("/", 1.0, _apply("+", 1.0, odds))
    yield _tag("OutputField", chance, name=name, feature="transformedValue", **number)
    text = {"optype": "categorical", "dataType": "string"}
    for rank in range(1, _N_REASONS + 1):
        name = unused(f"reason_{rank}", taken)
        yield _tag("OutputField", name=name, feature="reasonCode", rank=rank, **text)
