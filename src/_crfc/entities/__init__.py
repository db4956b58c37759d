"""Paths and marginals to spans, and to the results that users get."""
