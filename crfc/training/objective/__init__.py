"""What is minimised: the weights that a dataset gives rise to, and passes over it."""
