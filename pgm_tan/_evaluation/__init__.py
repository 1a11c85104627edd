"""Evaluating a fitted model, and comparing learners and learned structures."""
