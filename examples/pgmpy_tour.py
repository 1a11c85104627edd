"""Take a learned network through pgmpy's own inference, sampling and scoring.

python examples/pgmpy_tour.py
"""

import warnings

from sklearn.datasets import load_iris

from pgm_tan import CITAN, NaiveBayes


def main() -> None:
    iris = load_iris(as_frame=True)
    X, y = iris.data, iris.target.map(dict(enumerate(iris.target_names.tolist()))).rename("species")
    model = CITAN().fit(X, y)
    network = model.to_pgmpy()

    # Imported before to_pgmpy(), these would print pgmpy's warning about its own insides.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # pgmpy warns of its own insides
        from pgmpy.inference import BeliefPropagation, VariableElimination
    from pgmpy.structure_score import BIC

    evidence = model.evidence({"sepal length (cm)": 6.0, "petal width (cm)": 1.5})
    for inference in (VariableElimination(network), BeliefPropagation(network)):
        posterior = inference.query(["species"], evidence, show_progress=False)
        print(f"{type(inference).__name__}: {posterior.values.round(4)}")

    unknown = ["species", "petal length (cm)"]
    likeliest = VariableElimination(network).map_query(unknown, evidence, show_progress=False)
    print(f"Most probable: {[likeliest[name] for name in unknown]}")

    flowers = network.simulate(1000, seed=0, show_progress=False)
    print(f"Accuracy on simulated flowers: {model.score(flowers, flowers['species']):.2f}")

    score = BIC(model.discretize(X).assign(species=y))
    for learned in (NaiveBayes().fit(X, y), model):
        print(f"BIC of {learned}: {score.score(learned.to_pgmpy()):.1f}")


if __name__ == "__main__":
    main()
