"""What is learnt from: a corpus's tokens, labels and attributes."""
