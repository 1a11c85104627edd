"""The scikit-learn estimators, which join the layers below."""
