"""Data files and the Corpus that they become."""
