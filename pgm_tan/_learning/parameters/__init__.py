"""Estimators of parameters: each one only fills tables."""
