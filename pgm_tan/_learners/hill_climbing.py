"""Keogh and Pazzani's full search for a tree-augmented naive Bayes."""

from pgm_tan._learners.searching import SearchClassifier
from pgm_tan._structure.greedy import every_arc


class HillClimbingTAN(SearchClassifier):
    """Naive Bayes with the best of all arcs added, for as long as a held-out score improves.

    Each step scores every arc, where `SuperParent` scores two for each column. So its time grows
    with the cube of the columns, not the square.

    Parameters
    ----------
    scoring, cv, min_gain, max_arcs, required_arcs, forbidden_arcs
        As for `SuperParent`.
    alpha, parameters, discretizer, missing, weights, n_jobs, verbose
        As for `NaiveBayes`.

    Attributes
    ----------
    history_ : DataFrame of shape (1 + arcs, 3)
        As for `SuperParent`.

    References
    ----------
    Keogh and Pazzani (1999), "Learning Augmented Naive Bayes Classifiers".

    Examples
    --------
    >>> from pgm_tan import HillClimbingTAN
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, ["same", "differ", "differ", "same"] * 5
    >>> HillClimbingTAN(scoring="auc").fit(X, y).arcs_
    [('x0', 'x1')]
    """

    _strategy = staticmethod(every_arc)
