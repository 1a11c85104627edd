"""``pgm-tan next-questions``: the unknown columns, the one most worth asking about first."""

from pgm_tan._cli import console, flags
from pgm_tan._cli.flags import with_groups


@with_groups
def next_questions(
    *,
    model: flags.ModelFile,
    evidence: flags.EvidenceFlags,
    costs: flags.Costs = None,
    member: flags.Member = None,
    as_json: flags.Json = False,
) -> None:
    """Rank the unknown columns by what finding one out is worth."""
    from pgm_tan._cli.assignments import read_evidence
    from pgm_tan._cli.inputs import load_model
    from pgm_tan._model import questions

    loaded, matrix = load_model(model, member), None
    if costs is not None:
        from pgm_tan._prediction.costs import cost_matrix  # which brings scikit-learn along

        matrix = cost_matrix(costs, loaded)
    given = read_evidence(evidence, loaded)
    ranking = questions.next_questions(loaded, given, matrix)
    if ranking.empty and not as_json:
        console.note("Every column is known, so nothing is left to ask.")
    else:
        console.say_table(ranking.reset_index(), as_json)
