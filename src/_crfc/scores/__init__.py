"""Attribute ids to scores, paths and marginals."""
