"""The loops that read word vectors and compare them."""
