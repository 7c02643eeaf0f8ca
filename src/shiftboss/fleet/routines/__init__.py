"""Routines, sensors and rails: what wakes an agent by itself, and how often it may."""
