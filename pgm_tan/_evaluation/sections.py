"""An `Evaluation`'s answers to a lender's questions in words, for the terminal and the page."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from pgm_tan._network.views.captions import figure, in_words, visible
from pgm_tan._support.messages import printable

_SIGNIFICANT = 0.05
_MOST_CHANGES = 4  # kinds of changed decision that a sentence names
_METRICS = {
    "auc": "AUC",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "accuracy": "Accuracy",
    "weighted_error": "Weighted error",
    "realised_cost": "Total cost",
}


class Section(NamedTuple):
    """A question, its answer, and the table behind that."""

    key: str
    title: str
    answer: str
    text: str  # how to read the table
    table: pd.DataFrame
    marked: Sequence[bool]  # the rows that the answer rests on
    findings: Sequence[str] = ()


def sections(result: Any) -> Iterator[Section]:
    """Give the table of cut-offs, and the sections that were asked for."""
    if not result.cutoffs.empty:
        yield _cutoffs(result)
    if "realised_cost" in result.metrics:
        yield _earnings(result)
    for number, compared in enumerate(result._groups):
        yield _groups(result, compared, f"groups{number + 1 if number else ''}")
    if not result.challenge.empty:
        yield _challenge(result)


def _decision(result: Any) -> str:
    """State the one decision that all figures use."""
    rule, outcome = result._decision, _outcome(result)
    source = {"cutoff": "As given", "costs": "By the costs", "likeliest": "By default"}
    if rule.threshold is None and rule.source == "costs":
        return "Each row gets the action of least expected cost, which is no one cut-off."
    if rule.threshold is None:
        return "Each row gets its most probable class, which is no one cut-off."
    under = f"a probability of {outcome} under {_percent(rule.threshold)}"
    if rule.points is not None:
        under = f"at least {rule.points} points, which is {under}"
    action = f" ({visible(rule.accept)})" * ("realised_cost" in result.metrics)
    return f"{source[rule.source]}, a row is accepted{action} with {under}."


def _outcome(result: Any) -> str:
    return visible(f"{result.class_counts.name} = {result.positive}")


def _percent(share: float) -> str:
    return f"{100 * share:#.3g}".removesuffix(".") + "%" if share < 0.99 else f"{100 * share:.9g}%"


def _cutoffs(result: Any) -> Section:
    table, rule, label = result.cutoffs, result._decision, _outcome(result)
    in_points = table.index.name == "points"
    marked = table.index == (rule.points if in_points else rule.threshold)
    answer = _decision(result)
    for line in table[marked].itertuples():
        answer += f" That accepts {_share(line.share)} of the rows."
        if 0 < line.share < 1:
            answer += (
                f" The rate of {label} is {_share(line.rate_accepted)} among them, and "
                f"{_share(line.rate_rejected)} among the others."
            )
        else:
            answer += " So the model makes no difference at this cut-off."
    names = [str(c) if in_points else _percent(c) for c in table.index]
    how = "at least so many points" if in_points else f"a probability of {label} under the cut-off"
    text = f"A row is accepted if it has {how}. The rates are those of {label}."
    if "cost" in table:
        accept, reject = visible(rule.accept), visible(rule.reject)
        text += f" The cost is that of {accept} for accepted rows, and {reject} for the others."
        cheapest = int(table["cost"].argmin())
        if table["cost"].iloc[cheapest] < result.metrics["realised_cost"] - 1e-9:
            answer += f" In hindsight, {names[cheapest]} is the cheapest of those listed."
            marked[cheapest] = True
    elif rule.source == "likeliest":
        text += " Give costs (--costs) or a cut-off (--cutoff) to choose another."
    headings = {"accepted": "Accepted", "share": "Share", "rate_accepted": "Rate if accepted"}
    headings |= {"rate_rejected": "Rate if not", "cost": "Total cost"}
    shown = _as_text(table, "Cut-off", names, headings)
    return Section("cutoffs", "Where to cut", answer, text, shown, marked.tolist())


def _earnings(result: Any) -> Section:
    m, rule = result.metrics, result._decision
    saved, single = m["single_action_cost"] - m["realised_cost"], visible(rule.single)
    by = (
        f"{_amount(abs(saved))} {'better' if saved > 0 else 'worse'} than"
        if saved
        else "as well as"
    )
    answer = f"In total, its decisions would have done {by} the best single action, {single}."
    if saved and not rule.saving_p_value < _SIGNIFICANT:
        answer += " That is within chance."
    totals = {
        "The model's decisions": m["realised_cost"],
        "What it expected of them": m["expected_cost"],
        f"Always {single}": m["single_action_cost"],
    }
    costs = list(map(_amount, totals.values()))
    table = pd.DataFrame({"Decisions": list(totals), "Total cost": costs})
    text = "Each cost is the total over all rows. A negative cost is a gain."
    return Section(
        "earnings", "What it would have earned", answer, text, table, [True, False, True]
    )


def _groups(result: Any, compared: Any, key: str) -> Section:
    groups, name = compared.table, printable(compared.table.index.name)
    names = list(map(visible, groups.index))
    differing = [own for own, differs in zip(names, compared.differs, strict=True) if differs]
    answer = f"No group of {name} differs from the others beyond chance."
    if differing:
        answer = f"Of {len(names):,} groups of {name}, {len(differing):,} "
        answer += f"{'differs' if len(differing) == 1 else 'differ'}: {in_words(differing)}."
    if small := int(groups["auc"].isna().sum()):
        answer += f" Too small for an AUC: {small:,}."
    text = (
        f"The rates are those of {_outcome(result)}. A row is selected if its decision is "
        f"{visible(result._decision.reject)}, and the errors are of that selection."
    )
    ends = zip(groups["auc"], groups["auc_low"], groups["auc_high"], strict=True)
    aucs = [
        f"{auc:.3f} ({low:.2f} to {high:.2f})" if auc == auc else figure(auc)
        for auc, low, high in ends
    ]
    headings = {"rows": "Rows", "observed": "Observed", "predicted": "Predicted", "auc": "AUC"}
    headings |= {"selected": "Selected", "false_positive_rate": "False positive"}
    headings |= {"false_negative_rate": "False negative"}
    table = _as_text(groups.assign(auc=aucs), name, names, headings)
    findings = [printable(c.finding) for c in compared.checks if c.name == "group_differs"]
    title = f"For whom it holds: {name}"
    return Section(key, title, answer, text, table, compared.differs, findings)


def _challenge(result: Any) -> Section:
    rival, rule = result._rival, result._decision
    measure = "weighted_error" if rule.source == "cutoff" else "accuracy"
    measure = "realised_cost" if "realised_cost" in result.challenge.index else measure
    table = result.challenge.loc[["auc", "log_loss", "brier", measure]]
    name, (own, other, difference, p_value) = visible(rival.name), table.loc[measure]
    write = _amount if measure == "realised_cost" else "{:.4f}".format
    figures = f"{_METRICS[measure].lower()} is {write(other)}, against {write(own)} for this model"
    if rival.is_on_training_rows or result._are_training_rows:
        whose = name if rival.is_on_training_rows else "this model"
        answer = (
            f"These look like the training rows of {whose}, so they cannot show which is better."
        )
    elif not p_value < _SIGNIFICANT:
        answer = (
            f"No reason to switch to {name}, or from it: its {figures}, which is within chance."
        )
    elif (difference > 0) == (measure == "accuracy"):
        answer = f"Prefer this model to {name}, whose {figures}."
    else:
        answer = f"Prefer {name}: its {figures}."
    text = f"Switching to it would change {_changes(result)}."
    if measure == "weighted_error":
        text += (
            f" As the cut-off implies, a wrongly accepted row weighs {1 - rule.threshold:.3g} in "
            f"the weighted error, and a wrongly rejected one {rule.threshold:.3g}."
        )
    lines = [
        [
            _METRICS[metric],
            *(_amount(v) if "cost" in metric else figure(v, ".4f") for v in values),
            "<0.001" if p < 0.001 else figure(p),
        ]
        for metric, *values, p in table.itertuples()
    ]
    shown = pd.DataFrame(lines, columns=["Measure", "This model", name, "Difference", "p-value"])
    return Section("challenge", "Whether to switch", answer, text, shown, [*[False] * 3, True])


def _changes(result: Any) -> str:
    changes = result._rival.changes
    kinds = [f"{n:,} from {visible(a)} to {visible(b)}" for a, b, n in changes[:_MOST_CHANGES]]
    if rest := sum(count for _, _, count in changes[_MOST_CHANGES:]):
        kinds.append(f"{rest:,} in other ways")
    total = f"{result.metrics['decisions_changed']:,} of {result.class_counts.sum():,} decisions"
    return f"{total}: {in_words(kinds)}" if kinds else total


def _as_text(
    table: pd.DataFrame, corner: str, names: list[str], headings: Mapping[str, str]
) -> pd.DataFrame:
    def cell(value: Any, column: str) -> str:
        if column in ("rows", "accepted", "cost"):
            return _amount(value)
        return value if isinstance(value, str) else _share(value)

    shown = [column for column in headings if column in table]
    cells = [names, *([cell(value, column) for value in table[column]] for column in shown)]
    return pd.DataFrame(cells, [corner, *map(headings.__getitem__, shown)]).T


def _share(value: float) -> str:
    return figure(value, ".2%" if 0 < min(value, 1 - value) < 0.01 else ".1%")


def _amount(value: float) -> str:
    return f"{value + 0:,.0f}" if abs(value) >= 100 or value % 1 == 0 else f"{value:.3g}"
