"""Vectors for words, characters and n-grams, learnt from plain text or read from a file."""
