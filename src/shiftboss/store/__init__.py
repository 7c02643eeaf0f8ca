"""Rows: the tables, their migrations and the feed."""
