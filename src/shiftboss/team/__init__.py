"""Agents' memory, and agents working with each other."""
