"""Passes over a training set, and the trainers' arithmetic."""
