"""Sensors: polls that use no model, and wake an agent with evidence when something changed."""
