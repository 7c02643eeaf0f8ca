"""Carries out a run or a job. It knows nothing of the database or the fleet."""
