"""Workflows: stages of read-only runs, each of which is handed the results of the stage before."""
