"""A trained model as arrays, and the ways to make one from another."""
