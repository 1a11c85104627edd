"""The half of a discriminative model that describes the attributes."""

from pgm_tan._inference.chordal import ChordalNetwork, families_of, log_of
from pgm_tan._inference.elimination import Factor
from pgm_tan._inference.folding import fold
from pgm_tan._parameters.terms import Terms
from pgm_tan._support.arrays import Floats

_STRENGTH = 10.0  # imagined rows behind the estimate with one parent fewer


def fit_population(
    terms: Terms, reference: ChordalNetwork, shares: Floats | None = None
) -> ChordalNetwork:
    """Make the network that has some terms, and the arcs and the attributes of a reference."""
    factors = terms.factors(len(reference.parents))
    if len(reference.prior) == 1:  # it says nothing of the class, so it is a start in itself
        pairs = zip(families_of(reference.parents), reference.tables, strict=True)
        factors += [Factor(family, log_of(table[0])) for family, table in pairs]
    n_states = [*(table.shape[-1] for table in reference.tables), len(terms.bias)]
    return fold(factors, n_states, reference, shares=shares)


def conditional(counts: Floats) -> Floats:
    """Estimate P(last axis | the others), backing off through fewer and fewer of them."""
    if counts.ndim == 1:
        return (counts + 0.5) / (counts + 0.5).sum()
    coarser = conditional(counts.sum(axis=-2))[..., None, :]
    return (counts + _STRENGTH * coarser) / (counts.sum(axis=-1, keepdims=True) + _STRENGTH)
