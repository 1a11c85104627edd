"""``pgm-tan explain``: each row's log odds, as one term a column."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from pgm_tan._cli import flags
from pgm_tan._cli.flags import flag, with_groups
from pgm_tan._cli.outputs import check_rows_output, write_rows

if TYPE_CHECKING:
    import pandas as pd

    from pgm_tan._model.model import Model
    from pgm_tan._prediction.sources import Part


@with_groups
def explain(
    *,
    model: flags.ModelFile,
    data: flags.Data,
    output: flags.RowsFile = None,
    label: Annotated[str | None, flag("Whose odds (default: each row's best).", "CLASS")] = None,
    against: Annotated[str | None, flag("Against whose (default: the next).", "CLASS")] = None,
    method: Annotated[str, flag("shapley (default) or sequential.", "HOW")] = "shapley",
    reading: flags.Reading,
    as_json: flags.JsonLines = False,
) -> None:
    """Split each row's log odds among its columns."""
    from pgm_tan._cli.inputs import open_data

    check_rows_output(output, model, data, as_json=as_json)
    source = open_data(model, data, reading)
    parts = source.each(partial(_explain, source.model, label, against, method, source.threads))
    write_rows(parts, output, as_json, reading.decimal)


def _explain(
    model: "Model", label: Any, against: Any, method: str, threads: int, part: "Part"
) -> "pd.DataFrame":
    """Replace each column that the model reads by its term, and keep the others to join by."""
    import pandas as pd

    from pgm_tan._model import reasons
    from pgm_tan._prediction.scored_table import beside
    from pgm_tan._schema.variables import unused
    from pgm_tan._spelling.names import find_name

    schema = model.schema
    terms = reasons.explain(model, part.inputs, label, against, method, threads)
    pair = reasons.contrast(schema.target, model.class_scores(part.inputs, threads), label, against)
    labels = pd.Index(model.classes, tupleize_cols=False)
    for name, codes in reversed(list(zip(("label", "against"), pair, strict=True))):
        terms.insert(0, unused(name, terms.columns), pd.Categorical.from_codes(codes, labels))
    terms = terms.drop(columns=[name for name in schema.names if name not in schema.needed_names])
    read = [find_name(name, part.cells.columns) for name in schema.needed_names]
    return beside(part.cells.drop(columns=read, errors="ignore"), terms)
