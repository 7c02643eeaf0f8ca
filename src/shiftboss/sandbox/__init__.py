"""Confinement: one policy, and its rendering for the commands that we run ourselves."""
