"""Signs that a column means something else in new rows than it did in training.

Other rows of the same kind, however few or however they were picked, should show none. So this
looks for the marks of a change in recording, and leaves a mere change in the mix of rows to the
drift index. A sample of the rows is enough.
"""

import math
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from pgm_tan._data.schema.encoding import encode
from pgm_tan._data.schema.fields import Profile
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.tables.columns import Column
from pgm_tan._support.messages import warn
from pgm_tan._support.types import Codes, Floats, Ints

# Where in a long table to look: evenly, by the golden ratio, so as to match no period.
_SPREAD = np.sort(np.arange(600) * (math.sqrt(5) - 1) / 2 % 1)
_FEWEST_ROWS = 5
_CHANCE = 1e-5  # for each column
_SMALLER_UNITS = 8  # the least factor that is taken for other units, such as years for months
_COMMON = 0.03  # of the rows


def find_changes(
    schema: Schema, columns: Sequence[Column], codes: Codes
) -> Iterator[tuple[Hashable, str]]:
    """Name each changed column, with what it was, what it is now and the likely cause."""
    if codes.shape[1] < _FEWEST_ROWS:
        return
    by_name, n_rows = {column.name: column for column in columns}, codes.shape[1]
    rows = np.arange(n_rows) if n_rows < 2 * len(_SPREAD) else (_SPREAD * n_rows).astype(np.int64)
    sampled = codes.take(rows, axis=1)
    for field in schema.needed:
        if (profile := field.profile) is None or field.date_order:  # dates move on
            continue
        variable, node, column = profile.variable, schema.positions[field.name], by_name[field.name]
        own = sampled[node]
        if variable is not schema.nodes[node] and variable != schema.nodes[node]:
            if schema.aliases:  # the column may hold the node's states, which the profile lacks
                continue
            own = encode([variable], [column.take(rows)])[0][0]
        counts = np.bincount(own, minlength=len(profile.counts))[: len(profile.counts)]
        n_new = _count_new(variable, column, rows) if counts.sum() < len(rows) else 0
        found = _missing_for_a_value(profile, counts, len(rows), n_new)
        if profile.span:
            found = found or _other_numbers(profile, column.numbers(rows))
        if found:
            yield field.name, found


def warn_of_changes(schema: Schema, columns: Sequence[Column], codes: Codes) -> None:
    """Say, in one warning, which columns have changed."""
    if found := [text for _, text in find_changes(schema, columns, codes)]:
        more = f" {len(found) - 3} more columns have changed." * (len(found) > 3)
        warn(" ".join(found[:3]) + more)


def _count_new(variable: Variable, column: Column, rows: Ints) -> int:
    """Count the categories that training never saw, which have the code of a missing value."""
    if variable.cuts is not None:
        return 0
    cells = column.take(rows).categories()
    used, counts = np.unique(cells.codes[cells.codes >= 0], return_counts=True)
    return int(counts[[variable.code(cells.values[code]) is None for code in used]].sum())


def _missing_for_a_value(profile: Profile, counts: Ints, n_rows: int, n_new: int) -> str | None:
    """Look for a value that is now missing, or for one that has replaced the missing values."""
    n_values, n_training = counts.sum(), sum(profile.counts)
    before, now = (
        profile.n_missing / (profile.n_missing + n_training),
        1 - (n_values + n_new) / n_rows,
    )
    if abs(now - before) < _COMMON or not n_values or not n_training:
        return None
    shares = np.array(profile.counts) / n_training
    expected, empty = shares * n_values, f"{now:.0%} of it is missing, against {before:.0%}"
    gone = (counts <= expected / 50) & (shares < 2 * (now - before))
    if gone.any() and _is_rare(counts[state := (shares * gone).argmax()], n_values, shares[state]):
        return (
            f"{_had(profile, state)} in {shares[state] * (1 - before):.0%} of the training rows "
            f"and in {counts[state] / n_rows:.0%} now, while {empty}. That value may be spelt in "
            "another way now, or be read as a missing value, as pandas reads 'NA' and 'None'."
        )
    state = (counts - expected).argmax()
    filled = (
        now < before / 50
        and counts[state] - expected[state] > n_rows * before * (1 - shares[state]) / 2
    )
    # A few rows in one state may have been picked for it.
    if (
        filled
        and counts[state] < n_values
        and _is_rare(n_values - counts[state], n_values, 1 - shares[state])
    ):
        return (
            f"{_had(profile, state)} in {shares[state] * (1 - before):.0%} of the training rows "
            f"and in {counts[state] / n_rows:.0%} now, while {empty}. Its missing values may "
            "have been filled in, which the model does not need."
        )
    return None


def _other_numbers(profile: Profile, numbers: Floats) -> str | None:
    """Look for other units, and for a code such as -9."""
    assert profile.span is not None
    (low, high), variable = profile.span, profile.variable
    numbers = numbers[np.isfinite(numbers)]
    numbers = numbers[~np.isin(numbers, variable.special)] if variable.special else numbers
    if len(numbers) < _FEWEST_ROWS:
        return None
    least, most, n_training = float(numbers.min()), float(numbers.max()), sum(profile.counts)
    if low <= least and most <= high and _SMALLER_UNITS * max(most, -least) > max(high, -low):
        return None
    ranges = f"ran from {low:g} to {high:g} in training, and from {least:g} to {most:g} now"
    outside = numbers[(numbers < low) | (numbers > high)]
    # One more training row would have been the least or the greatest with this probability.
    inside = 1 - min(2 / (n_training + 1), 0.05)
    if len(outside) >= 3 and _is_rare(len(numbers) - len(outside), len(numbers), inside):
        values, counts = np.unique(outside, return_counts=True)
        if counts.max() > max(len(outside) / 2, _COMMON * len(numbers), _FEWEST_ROWS - 1):
            return (
                f"Column {variable.name!r} ran from {low:g} to {high:g} in training, but is "
                f"{values[counts.argmax()]:g} in {counts.max() / len(numbers):.0%} of these rows. "
                "If that is a code for a missing value, make it one (--missing-value); otherwise "
                "fit on rows like these."
            )
        if len(outside) > len(numbers) / 2:
            return (
                f"Most values lie outside the range of training in {variable.name!r}, which "
                f"{ranges}. Check that the units are the same, or fit on rows like these."
            )
    # Only the bins that lie wholly beyond the new numbers are sure to have none of them.
    cuts, bins = np.array(variable.cuts), np.array(profile.counts[: variable.n_ordered])
    beyond = bins[1:][cuts >= most].sum() + bins[:-1][cuts < least].sum()
    smaller = least < most and _SMALLER_UNITS * max(most, -least) <= max(high, -low)
    # A few like rows of a column with a long tail also look small, but seldom look like shares.
    enough = beyond > n_training * (0.25 if most <= 1 else 0.5)
    if smaller and enough and _is_rare(0, len(numbers), beyond / n_training):
        return (
            f"Column {variable.name!r} {ranges}. Unless these rows were picked for that, it has "
            "other units, such as shares for percentages."
        )
    return None


def _is_rare(count: int, n_rows: int, share: float) -> bool:
    """Tell whether so few of some rows, each with a probability of ``share``, are beyond chance."""
    if count >= n_rows * share:
        return False
    from scipy.special import betainc  # which takes longer to import than a small table to score

    return bool(betainc(n_rows - count, count + 1, 1 - share) < _CHANCE)


def _had(profile: Profile, state: int | np.integer) -> str:
    value = profile.variable.states[state]
    in_bin = state < profile.variable.n_ordered and isinstance(value, str)
    return f"Column {profile.variable.name!r} " + (
        f"lay in {value}" if in_bin else f"was {value!r}"
    )
