"""Learners of structure: each one only chooses parents."""
