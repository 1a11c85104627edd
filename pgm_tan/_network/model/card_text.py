"""A scorecard as people read it: in words, as a table of rules, and as a page."""

import math
import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm_tan._data.schema.date_parts import as_timestamp
from pgm_tan._data.schema.variables import Variable
from pgm_tan._network.model.card import COMPARISONS, NEUTRAL, Card, Condition
from pgm_tan._network.model.card_blocks import Line, column_blocks
from pgm_tan._support.kernels import spans
from pgm_tan._support.messages import printable

FIELDS = ("column", "test", "value", "or_missing")  # of each condition in the table of rules
MISSING_TESTS = {"is": "is missing", "is not": "is not missing"}
SCALE_OPTIONS = ("positive", "reference_score", "reference_odds", "points_to_double")
OR_MISSING = {True: "yes", False: "no", None: "neutral"}
_MOST_TOTALS, _TOTALS_IN_A_ROW = 28, 14
_MOST_LISTED = 6  # values on a line, beyond which a column's longest line is "any other value"


class Printed(NamedTuple):
    """A line of the card."""

    points: int
    share: float
    rate: float
    words: str


def field_names(place: int) -> list[str]:
    """Name the table's columns for a rule's first condition, at place 0, or for a later one."""
    return [f"{name}_{place + 1}" if place else name for name in FIELDS]


def rules_table(card: Card, target: Variable) -> pd.DataFrame:
    """Give a row for each rule. The scale travels along, in the table's ``attrs``."""
    width = max([2, *(len(rule.conditions) for rule in card.rules)])
    names = [name for place in range(width) for name in field_names(place)]
    cells = [[x for c in rule.conditions for x in _cells(card, c)] for rule in card.rules]
    table = pd.DataFrame(
        [own + [None] * (len(names) - len(own)) for own in cells], None, names, object
    )
    table["points"] = card.points
    table["share"] = np.array([rule.share for rule in card.rules])
    table["rate"] = np.array([rule.rate for rule in card.rules])
    table["neutral"] = pd.array([rule.neutral for rule in card.rules], "Int64")
    if any(rule.reason for rule in card.rules):
        table["reason"] = pd.Series([rule.reason for rule in card.rules], dtype=object)
    positive, *numbers = card.scale
    table.attrs = dict(zip(SCALE_OPTIONS, (target.states[positive], *numbers), strict=True))
    return table


def write_list(values: Any) -> str:
    """Join values for one cell."""
    return " | ".join(str(value).replace("|", r"\|") for value in values)


def read_list(text: str) -> list[str]:
    """Undo `write_list`."""
    return [part.strip().replace(r"\|", "|") for part in re.split(r"(?<!\\)\|", text)]


def printed_blocks(card: Card) -> dict[str, list[Printed]]:
    """Put each column's block in words. A card of an old file lacks the shares and rates."""
    figures, blocks = chain(card.lines, repeat((math.nan, math.nan))), {}
    for block in column_blocks(card):
        longest = max(block.lines, key=lambda line: line.states.sum())
        blocks[printable(card.nodes[longest.node].name)] = [
            Printed(line.points, *next(figures), _line_in_words(card, line, line is longest))
            for line in block.lines
        ]
    return blocks


def printed_combinations(card: Card) -> list[Printed]:
    """Put each rule of several columns in words."""
    lines = []
    for rule in (card.rules[k] for k in card.combinations):
        words = " and ".join(
            f"{printable(c.name)} {_in_words(card, c)}"
            + " (or missing)" * bool(c.missing and c.values)
            for c in rule.conditions
        )
        words += "" if rule.neutral is None else f" (neutral {rule.neutral:+})"
        lines.append(Printed(int(rule.points), rule.share, rule.rate, words))
    return lines


def _line_in_words(card: Card, line: Line, is_longest: bool) -> str:
    variable = card.nodes[line.node]
    if not line.is_value:
        kinds = ["missing"] * int(line.states[-1])
        kinds += ["new"] * int(variable.other_state and line.states[-2])
        alone = (tests for k, tests in enumerate(card.tests) if k not in card.combinations)
        own = (outcomes[line.states] for tests in alone for n, outcomes in tests if n == line.node)
        return " or ".join(kinds) + " (neutral)" * all(NEUTRAL in each for each in own)
    if line.conditions:
        words = " and ".join(_in_words(card, condition) for condition in line.conditions)
        return (
            words.replace("is not missing", "any number").removeprefix("is ").replace(" is ", " ")
        )
    values = [variable.states[code] for code in np.flatnonzero(line.states)]
    return "any other value" if is_longest and len(values) > _MOST_LISTED else _listed(values)


def _in_words(card: Card, condition: Condition) -> str:
    _, test, value, _ = _cells(card, condition)
    if test in COMPARISONS:
        value = f"{value:,}" if isinstance(value, int | float) and abs(value) >= 1e4 else value
    elif values := condition.values:
        value = _listed(values)
        test = test if len(values) == 1 else "is one of" if test == "is" else "is none of"
    return test if value is None else f"{test} {value}"


def _listed(values: Sequence[Any]) -> str:
    """Quote a value that has a comma, or that could be taken for a line's own words."""
    plain = r"(?!(missing|new|any other value)$)[^,]*[^,\s]"
    return printable(", ".join(t if re.fullmatch(plain, t) else f'"{t}"' for t in map(str, values)))


def totals_table(card: Card) -> pd.DataFrame:
    """Give the positive class's probability at round totals, over the range of the rows."""
    scale, reach = card.scale, 10 * card.scale.points_to_double
    ends = card.span or [
        card.base + card.points.clip(*side).sum() for side in ((None, 0), (0, None))
    ]
    low, high = np.clip(ends, scale.even - reach, scale.even + reach)
    steps = (times * 10**power for power in range(12) for times in (1, 2, 5))
    step = next(step for step in steps if high - low <= step * (_MOST_TOTALS - 2))
    totals = np.arange(math.floor(low / step), math.ceil(high / step) + 1) * step
    return pd.DataFrame({"total": totals, "probability": scale.probability(totals)})


def outcome_of(card: Card, target: Variable) -> str:
    """Name the positive class with its column, since a class such as 1 means nothing alone."""
    return printable(f"{target.name} = {target.states[card.scale.positive]}")


def how_to_apply(card: Card, target: Variable) -> list[str]:
    """Say all that a person needs beside the lines."""
    scale = card.scale
    notes = [
        f"Start at {card.base:,} points. Add one line of each column"
        + ", and each combination that holds" * bool(card.combinations)
        + ".",
        f"A total of {scale.score:g} means odds of {scale.odds:.4g} to 1 against "
        f"{outcome_of(card, target)}, and {scale.points_to_double:g} more double them.",
    ]
    if card.scale_is_estimated:
        notes.append("The points came without a scale, so it was estimated from the rows.")
    for way, verb in ((1, "fall"), (-1, "rise")):
        if names := [printable(name) for name, own in card.trends if own == way]:
            notes.append(f"The total cannot {verb} with a rise in: {', '.join(names)}.")
    if any(rule.neutral is not None for rule in card.rules):
        notes.append(
            "A missing or new value that training could not judge gets neutral points, which keep "
            "the average risk."
        )
    if any(card.rules[k].neutral is not None for k in card.combinations):
        notes.append("A combination that meets such a value gives its neutral points.")
    return notes


def given_up(card: Card) -> str:
    """Say what the card loses against the network that it was learned from."""
    if card.losses is None:
        return "The rules were given, so no boosted network was fitted to compare them with."
    own, boosted = card.losses
    return (
        f"If the boosted network is right, the card gives up {own / boosted - 1:.1%} of log loss: "
        f"{own:.3f} for {boosted:.3f}. On few rows it gives up less, which compare measures."
    )


def card_lines(card: Card, target: Variable) -> Iterator[str]:
    """Lay the whole card out for a terminal."""

    def row(line: Printed) -> str:
        return (
            f"{line.points:+6}  {percent(line.share):>5}  {percent(line.rate):>5}    {line.words}"
        )

    yield from how_to_apply(card, target)
    yield f"\nPoints   Rows   Rate of {outcome_of(card, target)}"
    blocks = [*printed_blocks(card).items(), ("Combinations", printed_combinations(card))]
    for title, lines in blocks:
        yield from (f"{'':22}{title}", *map(row, lines)) if lines else ()
    table = totals_table(card)
    for part in spans(len(table), _TOTALS_IN_A_ROW):
        yield "\nTotal" + "".join(f"{total:7}" for total in table["total"][part])
        yield "Rate " + "".join(f"{percent(p):>7}" for p in table["probability"][part])
    yield f"\n{given_up(card)}"


def percent(share: float) -> str:
    """Write a share, with a decimal place only near the ends."""
    if 0 < min(share, 1 - share) < 0.0005:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return "-" if share != share else f"{share:.0%}" if 0.095 <= share < 0.99 else f"{share:.1%}"


def _cells(card: Card, condition: Condition) -> tuple[Hashable, str, Any, str | None]:
    name, test, values, missing = condition
    if not values:
        return name, MISSING_TESTS[test], None, None
    value: Any = values[0] if test in COMPARISONS else write_list(values)
    if next(node for node in card.nodes if node.name == name).dated:
        value = str(as_timestamp(value)).removesuffix(" 00:00:00")
    return name, test, value, OR_MISSING[missing]
