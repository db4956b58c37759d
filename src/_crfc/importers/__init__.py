"""The loops that read other tools' models."""
