"""From labelled sequences to a model."""
