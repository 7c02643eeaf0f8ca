"""A project's tickets, queue and claims, on its agent-data branch."""
