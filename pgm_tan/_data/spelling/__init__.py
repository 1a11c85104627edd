"""What a text means, whether it comes from a file, a DataFrame or a flag."""
