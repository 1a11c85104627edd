"""A fitted network, and all that it answers. No scikit-learn and no pgmpy."""
