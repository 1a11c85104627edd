"""Run our learners and pgmpy's with the same calls, and score their graphs by pgmpy's metrics.

    python examples/pgmpy_learners.py

The data are from the 1996 American National Election Study, as statsmodels ships them.
"""

import pandas as pd
from pgmpy.causal_discovery import PC, ExpertKnowledge, HillClimbSearch
from pgmpy.metrics import StructureScore
from statsmodels.datasets import anes96

from pgm_tan import ClassifierSearch

COLUMNS = ["PID", "selfLR", "ClinLR", "DoleLR", "educ", "age", "income", "vote"]


def read_voters() -> pd.DataFrame:
    """Cut each column into up to three categories, since pgmpy takes numbers to be Gaussian."""
    voters = anes96.load_pandas().data[COLUMNS]
    return voters.apply(lambda column: pd.cut(column, 3, labels=False).astype(str))


def main() -> None:
    voters, quiet = read_voters(), {"return_type": "dag", "show_progress": False}
    learners = {
        name: ClassifierSearch("vote", learner=name)
        for name in ("ci-tan", "nb", "sp", "auc-sp", "boosted")
    }
    learners["pgmpy's hill climbing"] = HillClimbSearch("bic-d", **quiet)
    learners["pgmpy's PC"] = PC(ci_test="chi_square", n_jobs=1, **quiet)

    lines = {}
    for name, learner in learners.items():
        learner.set_params(expert_knowledge=ExpertKnowledge(forbidden_edges=[("income", "age")]))
        learner.fit(voters)
        lines[name] = {
            "arcs": learner.adjacency_matrix_.sum().sum(),
            "BIC": learner.score(voters, metric=StructureScore("bic-d")),
            "correlation score": learner.score(voters),
            "SHD from ci-tan": learner.score(true_graph=learners["ci-tan"].causal_graph_),
        }
    print(pd.DataFrame.from_dict(lines, orient="index").round(2).to_string())
    print("\nThese judge a graph as a model of all columns. compare() judges it as a classifier.")


if __name__ == "__main__":
    main()
