"""Advisors: plain code that reads the fleet's own figures and suggests a change. None uses a model."""
