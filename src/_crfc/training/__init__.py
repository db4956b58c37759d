"""Passes over a training set, and the optimisers' arithmetic."""
