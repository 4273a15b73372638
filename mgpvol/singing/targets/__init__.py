"""Targets: the sides of singing that can be modelled."""
