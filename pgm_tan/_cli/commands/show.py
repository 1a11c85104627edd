"""``pgm-tan show``: a model's summary, one of its tables, or the history of its search."""

from typing import TYPE_CHECKING, Annotated

from pgm_tan._cli import console, flags
from pgm_tan._cli.flags import flag

if TYPE_CHECKING:
    import pandas as pd


def show(
    model: flags.ModelFile,
    table: Annotated[str | None, flag("Show this variable's probability table.", "NAME")] = None,
    history: Annotated[bool, flag("Show the search, arc by arc.", None, "--history")] = False,
    member: flags.Member = None,
    as_json: flags.Json = False,
) -> None:
    """Describe a model: its classes, variables and arcs."""
    if history and table is not None:
        raise ValueError("Pass --table or --history, not both.")
    from pgm_tan._cli.inputs import how_to_choose_member, load_model, load_network, variable_names
    from pgm_tan._model import description
    from pgm_tan._spelling.names import require_name

    loaded = load_model(model, member) if table is None else load_network(model, member)
    if table is not None:
        variable = require_name(table, variable_names(loaded), "variable")
        _say_probabilities(description.probability_table(loaded.network, variable), as_json)
    elif history:
        if not loaded.history:
            raise ValueError("This model has no history: only sp, auc-sp and hc-tan keep one.")
        console.say_table(description.history_table(loaded), as_json)
        console.note(
            "The search chose its arcs to raise this score, so it flatters the model. "
            "For a fair figure, use fit --evaluate or compare."
        )
    elif as_json:
        console.say_json(description.describe(loaded))
    else:
        console.say(description.summary(loaded))
        if loaded.is_pooled:
            console.note(f"Each network has its own arcs. {how_to_choose_member(loaded)}")


def _say_probabilities(table: "pd.DataFrame", as_json: bool) -> None:
    """Print a node's probability table, with a row for each state of its parents."""
    headings = [f"P({table.columns.name}={state})" for state in table.columns]
    has_parents = table.index.names != [None]
    console.say_table(table.set_axis(headings, axis=1).reset_index(drop=not has_parents), as_json)
