"""GitHub: its API, its token and its idea of a green commit. It knows nothing of the fleet."""
