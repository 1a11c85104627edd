"""What a fitted classifier knows, and all that it answers. No scikit-learn and no pgmpy."""
