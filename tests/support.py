"""Seeded inputs, and slow obvious twins of what the kernels compute."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import log_loss

from pgm_tan._learning.training.sample import Sample, merge_rows
from pgm_tan._network.inference.chordal import ChordalNetwork
from pgm_tan._network.inference.dag import Dag


def messy_table(seed=0, rows=200, classes=2, missing=0.1):
    """Text, whole numbers, floats and booleans that depend on each other and on the class."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % classes)
    hidden = rng.integers(0, 3, rows)

    def noisy(values, states):
        return np.where(rng.random(rows) < 0.3, rng.integers(0, states, rows), values % states)

    X = pd.DataFrame(
        {
            "colour": np.array(["red", "green", "blue"])[noisy(hidden, 3)],
            "rooms": noisy(hidden + y, 4) + 1,
            "income": (y * 2 + hidden + rng.normal(size=rows)).round(2),
            "owner": noisy(y, 2) == 1,
            "size": pd.Categorical.from_codes(noisy(hidden * (y + 1), 3), ["S", "M", "L"]),
        },
        index=rng.permutation(rows) * 3,
    )
    if missing:
        X = X.astype({"owner": "boolean"}).mask(rng.random(X.shape) < missing)
    return X, pd.Series(np.array(["no", "yes", "maybe", "never"])[y], index=X.index, name="buys")


def random_sample(seed, rows=60, states=(2, 3, 4, 2), classes=2, missing=0.15, weights=None):
    """Codes in which each attribute leans on the class and on the attribute before it."""
    rng = np.random.default_rng(seed)
    labels, n_states = rng.permutation(np.arange(rows) % classes), np.array(states)
    codes = rng.integers(0, n_states[:, None], (len(states), rows))
    for j in range(1, len(states)):
        leaning = rng.random(rows) < 0.5
        codes[j, leaning] = (codes[j - 1] + labels * rng.integers(2))[leaning] % states[j]
    codes = np.where(rng.random(codes.shape) < missing, n_states[:, None], codes)
    drawn = {None: None, "whole": rng.integers(1, 4, rows) * 1.0, "real": rng.uniform(0.2, 2, rows)}
    dtype = np.min_scalar_type(max(states))
    return Sample(codes.astype(dtype), labels, drawn[weights], n_states, classes)


def random_network(seed, attributes=5, most_parents=3):
    """A network whose parents are joined, in an order other than the columns'."""
    rng = np.random.default_rng(seed)
    order, parents = rng.permutation(attributes).tolist(), {}
    for position, node in enumerate(order):
        family = []
        if position:
            anchor = order[rng.integers(position)]
            family = rng.permutation([*parents[anchor], anchor]).tolist()
        parents[node] = tuple(family[: rng.choice([*range(most_parents + 1), most_parents])])
    states, classes = rng.integers(1, 4, attributes), rng.integers(2, 4)
    tables = tuple(
        rng.dirichlet(np.ones(states[j]), (classes, *states[list(parents[j])]))
        for j in range(attributes)
    )
    groups = tuple(parents[j] for j in range(attributes))
    return ChordalNetwork(rng.dirichlet(np.ones(classes)), groups, tables)


def random_codes(network, seed, rows=30, missing=0.4):
    rng = np.random.default_rng(seed)
    n_states = np.array([[table.shape[-1]] for table in network.tables])
    codes = rng.integers(0, n_states, (len(n_states), rows))
    return np.where(rng.random(codes.shape) < missing, n_states, codes).astype(np.uint8)


def any_dag(seed, nodes=8):
    """A network with zeros and with the class anywhere, its joint (class first), and some rows."""
    rng = np.random.default_rng(seed)
    n_states, order = np.r_[rng.integers(1, 4, nodes - 1), 3], rng.permutation(nodes).tolist()
    parents, tables, operands = [], [], []
    for node in range(nodes):
        group = rng.permutation(order[: order.index(node)])[: rng.integers(5)].tolist()
        group = sorted(group, key=lambda parent: parent != nodes - 1)
        table = rng.random(n_states[[*group, node]])
        table[..., 1:] *= rng.random(table[..., 1:].shape) > 0.2
        parents.append(tuple(group))
        tables.append(table / table.sum(axis=-1, keepdims=True))
        operands += [tables[-1], [*group, node]]
    codes = rng.integers(0, n_states[:-1, None], (nodes - 1, 60))
    codes = np.where(rng.random(codes.shape) < rng.random(60), n_states[:-1, None], codes)
    joint = np.einsum(*operands, [nodes - 1, *range(nodes - 1)])
    return Dag(tuple(parents), tuple(tables)), joint, codes.astype(np.uint8)


def full_joint(network):
    """Enumerate P(class, every attribute)."""
    joint = np.empty((len(network.prior), *(table.shape[-1] for table in network.tables)))
    for c, *values in itertools.product(*map(range, joint.shape)):
        joint[(c, *values)] = network.prior[c] * np.prod(
            [
                table[(c, *(values[p] for p in network.parents[j]), values[j])]
                for j, table in enumerate(network.tables)
            ]
        )
    return joint


def joint_of_row(joint, row):
    """Sum an enumerated joint over a row's missing values."""
    cell = [
        slice(None) if code == k else code for code, k in zip(row, joint.shape[1:], strict=True)
    ]
    return joint[(slice(None), *cell)].reshape(len(joint), -1).sum(axis=1)


def count_by_hand(sample, family):
    table = np.zeros((sample.n_classes, *(sample.n_states[j] + 1 for j in family)))
    weights = 1.0 if sample.weights is None else sample.weights
    np.add.at(table, (sample.labels, *sample.codes[list(family)]), weights)
    return table


def pgmpy_posteriors(model, X):
    """Ask pgmpy for each row's class probabilities."""
    from pgmpy.inference import VariableElimination

    inference = VariableElimination(model.to_pgmpy())
    rows = X.astype(object).iterrows()
    return np.array([inference.query([model.target_], model.evidence(r)).values for _, r in rows])


def graph_of(parents):
    return nx.DiGraph(dict(enumerate(parents))).reverse()


def loan_table(seed=0, rows=300):
    """Loans whose class ``bad`` follows from age, income and housing."""
    rng = np.random.default_rng(seed)
    bad = rng.random(rows) < 0.4
    return pd.DataFrame(
        {
            "age": (rng.normal(45, 9, rows) - 7 * bad).round(),
            "income": (rng.normal(3000, 600, rows) - 500 * bad).round(2),
            "housing": np.where(rng.random(rows) < 0.3 + 0.3 * bad, "rent", "own"),
            "bad": np.where(bad, "yes", "no"),
        }
    )


def normals(n_rows, seed, width=8, odds=lambda X: X.x0 - X.x1 / 2):
    """Standard normal columns. The best log loss is 0.58, and the base rate's 0.69."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, width))).add_prefix("x")
    return X, (rng.random(n_rows) < expit(odds(X))).astype(int).to_numpy()


def loss(model, test):
    return log_loss(test[1], model.predict_proba(test[0]))


def customers(n_customers=600, visits=12, seed=0, coarse=False):
    """Shuffled visits, and whose they are. The class and x0 to x4 are the customer's own."""
    (own, y), rng = normals(n_customers, seed), np.random.default_rng(seed + 1000)
    who = rng.permutation(np.arange(n_customers).repeat(visits))
    X = ((2 * own).round() if coarse else own).iloc[who].reset_index(drop=True)
    X[["x5", "x6", "x7"]] = rng.normal(size=(len(who), 3))
    return X, y[who], who


def products(n_visits=50_000):
    """Independent visits to 40 products; and the products with their true rates."""
    rng = np.random.default_rng(0)
    listed = pd.DataFrame(rng.normal(size=(40, 4)).round(2), columns=[*"abcd"])
    listed["brand"], rates = rng.choice([*"uvwxyz"], 40), np.linspace(0.03, 0.76, 40)
    seen = rng.integers(40, size=n_visits)
    bought = (rng.random(n_visits) < rates[seen]).astype(int)
    return listed.iloc[seen].reset_index(drop=True), bought, listed, rates


def fitted(model, table, target="bad", **options):
    return model.fit(table.drop(columns=target), table[target], **options)


def merged(sample):
    """Merge a sample's equal rows, each of which is one observation for each unit of weight."""
    return merge_rows(sample, np.ceil(sample.row_weights()), np.random.default_rng(0))
