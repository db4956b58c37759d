"""Sequences with their labels, in memory."""
