"""A scorecard as people read it: in words, as a table of rules, and as a page."""

import math
import re
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._data.schema.date_parts import as_timestamp
from pgm_tan._data.schema.variables import Variable
from pgm_tan._network.model.card import COMPARISONS, Card, Condition, Rule
from pgm_tan._support.messages import printable

FIELDS = ("column", "test", "value", "or_missing")  # of each condition in the table of rules
MISSING_TESTS = {"is": "is missing", "is not": "is not missing"}
SCALE_OPTIONS = ("positive", "reference_score", "reference_odds", "points_to_double")
_MOST_TOTALS = 14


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
    positive, *numbers = card.scale
    table.attrs = dict(zip(SCALE_OPTIONS, (target.states[positive], *numbers), strict=True))
    return table


def write_list(values: Any) -> str:
    """Join values for one cell."""
    return " | ".join(str(value).replace("|", r"\|") for value in values)


def read_list(text: str) -> list[str]:
    """Undo `write_list`."""
    return [part.strip().replace(r"\|", "|") for part in re.split(r"(?<!\\)\|", text)]


def rule_in_words(card: Card, rule: Rule, or_missing: str = " (or missing)") -> str:
    """Say when a rule applies, with a mark after each condition that a missing value passes."""
    return " and ".join(_in_words(card, condition, or_missing) for condition in rule.conditions)


def _in_words(card: Card, condition: Condition, or_missing: str) -> str:
    name, test, value, missing = _cells(card, condition)
    if test in COMPARISONS:
        value = f"{value:,}" if isinstance(value, int | float) and abs(value) >= 1e4 else value
    elif texts := list(map(str, condition.values)):
        value = ", ".join(t if re.fullmatch(r"[^,*]*[^,*\s]", t) else f'"{t}"' for t in texts)
        test = test if len(texts) == 1 else "is one of" if test == "is" else "is none of"
    words = f"{name} {test}" if value is None else f"{name} {test} {value}"
    return printable(words + or_missing * (missing == "yes"))


def totals_table(card: Card) -> pd.DataFrame:
    """Give the positive class's probability at round totals, over the range that matters."""
    scale = card.scale
    ends = (card.base + card.points.clip(*side).sum() for side in ((None, 0), (0, None)))
    reach = 10 * scale.points_to_double
    low, high = np.clip(list(ends), scale.even - reach, scale.even + reach)
    steps = (times * 10**power for power in range(12) for times in (1, 2, 5))
    step = next(step for step in steps if high - low <= step * (_MOST_TOTALS - 2))
    totals = np.arange(math.floor(low / step), math.ceil(high / step) + 1) * step
    return pd.DataFrame({"total": totals, "probability": scale.probability(totals)})


def how_to_apply(card: Card, target: Variable, marked: str = "has a *") -> list[str]:
    """Say all that a person needs beside the rules."""
    scale, label = card.scale, printable(target.states[card.scale.positive])
    return [
        f"Start at {card.base:,} points, and add those of every rule that applies.",
        f"A total of {scale.score:g} means odds of {scale.odds:.4g} to 1 against "
        f"{printable(target.name)} = {label}, and {scale.points_to_double:g} more double them.",
        f"An empty value passes only a condition that {marked}.",
        'A value never seen in training is in no list: it passes "is not" and "is none of".',
    ]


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
    label = printable(target.states[card.scale.positive])
    yield from how_to_apply(card, target)
    yield f"\nPoints   Rows  {label:>5}  Rule"
    for rule in card.rules:
        shares = f"{percent(rule.share):>5}  {percent(rule.rate):>{max(5, len(label))}}"
        yield f"{rule.points:+6.0f}  {shares}  {rule_in_words(card, rule, '*')}"
    table, width = totals_table(card), max(5, len(label))
    yield f"\n{'Total':{width}}" + "".join(f"{total:7}" for total in table["total"])
    yield f"{label:{width}}" + "".join(f"{percent(p):>7}" for p in table["probability"])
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
    return name, test, value, "yes" if missing else "no"
