"""Each public method of pgmpy's network, and each engine, is right on ours or raises an error."""

from functools import cache
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pgmpy import inference, sampling
from pgmpy.base import DAG
from pgmpy.factors.discrete import JointProbabilityDistribution
from pgmpy.models import DiscreteBayesianNetwork

from pgm_tan import CITAN, BoostedNetwork, Discretizer, Scorecard, from_pgmpy

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

RULES = [
    {"column": "z", "test": "over", "value": 0.5, "points": -20},
    {"column": "b", "test": "is", "value": "u", "points": 15}
    | {"column_2": "a", "test_2": "is", "value_2": "p"},
]
LEARNERS = {
    "tan": CITAN(),
    "boosted": BoostedNetwork(
        required_arcs=[("z", "a"), ("b", "a"), ("z", "b")],
        discretizer=Discretizer(method="frequency", n_bins=24),
        max_cells=150,
    ),
    "card": Scorecard(
        rules=RULES, positive="yes", discretizer=Discretizer(method="frequency", n_bins=3)
    ),
}


def table(seed, rows=600):
    rng = np.random.default_rng(seed)
    z, b = rng.random(rows), rng.random(rows) < 0.4
    a = (z + b + rng.random(rows)).astype(int)
    y = rng.random(rows) < 0.1 + 0.5 * z + 0.3 * (a == b)
    X = pd.DataFrame({"z": z, "b": np.where(b, "u", "v"), "a": np.array(list("pqr"))[a]})
    return X, pd.Series(np.where(y, "yes", "no"), name="y")


@cache
def fitted(kind):
    return LEARNERS[kind].fit(*table(0))


class Case:
    def __init__(self, kind, folder):
        self.model, self.folder = fitted(kind), folder
        self.network, (self.X, y) = self.model.to_pgmpy(), table(1, 300)
        self.states = self.model.discretize(self.X, bands=True).assign(y=y)
        self.rows = self.states.drop(columns="y")[:4].astype(object)
        self.proba = self.model.predict_proba(self.X[:4])
        self.given_a = self.model.query("y", {"a": "p"}).to_numpy()

    def is_unchanged(self, network):
        assert_allclose(from_pgmpy(network, "y").predict_proba(self.X[:4]), self.proba)

    def has_the_marginal(self, model):
        factor = inference.VariableElimination(model).query(["y"], show_progress=False)
        assert_allclose(factor.values / factor.values.sum(), self.model.query("y"))

    def has_the_counts(self, before, n_before):
        """Each cell is its count plus so many rows of the old table, normalised."""
        for cpd in self.network.cpds:
            old, names = before.get_cpds(cpd.variable), cpd.variables
            counts = self.states.groupby(names, observed=True).size().to_dict()
            for context in product(*(cpd.state_names[name] for name in names[1:])):
                cells = [(state, *context) for state in cpd.state_names[names[0]]]
                named = [dict(zip(names, cell, strict=True)) for cell in cells]
                rows = np.array([counts.get(cell if context else cell[0], 0) for cell in cells])
                rows = rows + n_before * np.array([old.get_value(**own) for own in named])
                if rows.any():
                    assert_allclose([cpd.get_value(**own) for own in named], rows / rows.sum())


@pytest.fixture(params=LEARNERS)
def case(request, tmp_path):
    return Case(request.param, tmp_path)


def test_the_boosted_network_has_bands_and_several_parents():
    network = fitted("boosted").to_pgmpy()
    assert "z band" in network and max(degree for _, degree in network.in_degree()) >= 3


# These read the graph alone, so pgmpy's plain DAG of the same arcs must give the same.
OF_THE_GRAPH = {
    **dict.fromkeys(["active_trail_nodes", "local_independencies", "get_children"], ("a",)),
    **dict.fromkeys(["get_parents", "get_markov_blanket"], ("a",)),
    **dict.fromkeys(["get_ancestors", "get_ancestral_graph"], (["a"],)),
    **dict.fromkeys(["get_immoralities", "get_independencies", "get_leaves", "get_roots"], ()),
    **dict.fromkeys(["in_degree_iter", "out_degree_iter", "moralize", "to_pdag", "get_stats"], ()),
    **dict.fromkeys(["to_dagitty", "to_lavaan", "to_daft", "to_graphviz"], ()),
    **dict.fromkeys(["get_roles", "get_role_dict", "is_valid_causal_structure"], ()),
    **dict.fromkeys(["get_role", "has_role", "without_role"], ("outcomes",)),
    **dict.fromkeys(["is_dconnected", "minimal_dseparator"], ("z", "b")),
    "with_role": ("outcomes", "y"),
    "is_iequivalent": (DAG([("y", "a")]),),
}
MAKE_ANOTHER_NETWORK = {"from_dagitty", "from_lavaan", "get_random"}


def outcome(method, arguments):
    try:
        found = method(*arguments)
    except Exception as error:  # such as a drawing library that is not installed
        return type(error)
    if isinstance(found, nx.Graph):
        return set(found.edges) if found.is_directed() else set(map(frozenset, found.edges))
    if hasattr(found, "__iter__") and not isinstance(found, str | dict):
        return sorted(found)
    return found


@pytest.mark.parametrize("name", OF_THE_GRAPH)
def test_methods_of_the_graph(case, name):
    plain = DAG()
    plain.add_nodes_from(case.network)
    plain.add_edges_from(list(case.network.edges))
    ours, theirs = (outcome(getattr(g, name), OF_THE_GRAPH[name]) for g in (case.network, plain))
    assert ours == theirs or (name == "get_stats" and ours.items() >= theirs.items())
    case.is_unchanged(case.network)


def test_fit_update(case):
    case.network.fit_update(case.states, n_prev_samples=7)
    case.has_the_counts(case.model.to_pgmpy(), 7)
    case.network = case.model.to_pgmpy()
    case.network.fit_update(case.states, n_prev_samples=10**12)
    case.is_unchanged(case.network)


def test_fit(case):
    case.network.fit(case.states)
    case.has_the_counts(case.model.to_pgmpy(), 0)


def test_check_model__copy__get_cpds__get_cardinality__add_cpds__remove_cpds(case):
    copy = case.network.copy()
    assert copy.check_model() and copy.get_cardinality("y") == 2
    copy.remove_cpds(cpd := copy.get_cpds("a"))
    with pytest.raises(ValueError, match="cannot classify"):
        from_pgmpy(copy, "y")
    copy.add_cpds(cpd)
    case.is_unchanged(copy)


def test_add_edge__add_edges_from(case):
    with pytest.raises(ValueError, match="[Ll]oop"):
        case.network.add_edge("a", "y")
    case.network.add_edges_from([("y", "new")])
    with pytest.raises(ValueError, match="cannot classify"):
        from_pgmpy(case.network, "y")


def test_remove_node__remove_nodes_from(case):
    first, second = case.network, case.network.copy()
    first.remove_node("z")
    second.remove_nodes_from(["z"])
    for network in (first, second):
        assert "z" not in network and network.check_model()
        case.has_the_marginal(network)


def test_predict__predict_probability__get_state_probability(case):
    assert_allclose(case.network.predict_probability(case.rows), case.proba)
    assert list(case.network.predict(case.rows, n_jobs=1)["y"]) == list(
        case.model.predict(case.X[:4])
    )
    joint = case.network.get_state_probability({"y": "no", "a": "p"})
    assert joint == pytest.approx(case.model.query(["y", "a"])["no", "p"])


def test_simulate(case):
    drawn = case.network.simulate(4000, seed=0, show_progress=False)
    assert (drawn["y"] == "no").mean() == pytest.approx(case.model.query("y")["no"], abs=0.03)


def test_do(case):
    cut = inference.VariableElimination(case.network.do(["a"]))
    assert_allclose(cut.query(["y"], {"a": "p"}, show_progress=False).values, case.model.query("y"))
    case.is_unchanged(case.network)


def test_to_junction_tree__to_markov_model(case):
    case.has_the_marginal(case.network.to_markov_model())
    case.has_the_marginal(case.network.to_junction_tree())


def test_get_random_cpds__edge_strength(case):
    assert len(case.network.get_random_cpds(n_states=2, seed=0)) == len(case.network)
    case.is_unchanged(case.network)
    with pytest.raises(KeyError):
        case.network.edge_strength(case.states[["y"]])


def test_is_imap__get_factorized_product(case):
    network = case.model.to_pgmpy(safe_names=True)
    names = list(case.model.original_names().variables.items())
    joint = case.model.query([own for _, own in names])
    sizes = [len(network.states[safe]) for safe, _ in names]
    for cpd in network.cpds:  # pgmpy's joint has no names for states, and so equals no named one
        cpd.store_state_names(cpd.variables, cpd.cardinality, {})
    assert network.is_imap(JointProbabilityDistribution([n for n, _ in names], sizes, joint))
    assert network.get_factorized_product() is None  # pgmpy has not written it


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["xmlbif", "bif"])
def test_save__load(case, kind):
    path = str(case.folder / f"network.{kind}")
    case.model.to_pgmpy(safe_names=True).save(path, kind)
    back = inference.VariableElimination(DiscreteBayesianNetwork.load(path, kind))
    assert_allclose(back.query(["y"], {"a": "p"}, show_progress=False).values, case.given_a)


def test_every_method_is_tried():
    tried = {part for name in globals() if name[:5] == "test_" for part in name[5:].split("__")}
    public = {
        name
        for name in dir(DiscreteBayesianNetwork)
        if name[0] != "_"
        and getattr(getattr(DiscreteBayesianNetwork, name), "__module__", "").startswith("pgmpy")
    }
    assert public <= tried | set(OF_THE_GRAPH) | MAKE_ANOTHER_NETWORK


@pytest.mark.parametrize("engine", ["VariableElimination", "BeliefPropagation", "CausalInference"])
def test_exact_engines(case, engine):
    found = getattr(inference, engine)(case.network).query(
        ["y"], evidence={"a": "p"}, show_progress=False
    )
    assert_allclose(found.values, case.given_a)


def test_sampling_engines(case):
    options = {"seed": 0, "show_progress": False}
    rough = inference.ApproxInference(case.network).query(
        ["y"], 2000, evidence={"a": "p"}, **options
    )
    sampler = sampling.BayesianModelSampling(case.network)
    drawn = sampler.likelihood_weighted_sample([("a", "p")], 4000, n_jobs=1, **options)
    shares = [rough.get_value(y="no"), np.average(drawn["y"] == "no", weights=drawn["_weight"])]
    assert_allclose(shares, case.given_a[0], atol=0.05)


def test_gibbs_sampling(case):
    if "z band" in case.network:  # a chain that changes one node at a time cannot leave a band
        with pytest.warns(RuntimeWarning, match="invalid value"):
            sampling.GibbsSampling(case.network)
        return
    drawn = sampling.GibbsSampling(case.network).sample(size=3000, seed=0)
    assert (drawn["y"] == 0).mean() == pytest.approx(case.model.query("y")["no"], abs=0.05)


@pytest.mark.parametrize("engine", ["BeliefPropagationWithMessagePassing", "DBNInference", "Mplp"])
def test_engines_for_other_kinds_of_model_refuse(case, engine):
    with pytest.raises((TypeError, ValueError, AssertionError, AttributeError)):
        getattr(inference, engine)(case.network)
