"""Networks as arrays, and exact inference in them."""
