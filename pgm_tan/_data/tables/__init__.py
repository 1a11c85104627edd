"""Tables, labels and weights as users hand them in, checked and read as columns."""
