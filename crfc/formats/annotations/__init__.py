"""Annotations as tools export them: JSON, brat, and text divided into words."""
