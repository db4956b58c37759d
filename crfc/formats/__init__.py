"""Data files: reading them into a Corpus, and writing one."""
