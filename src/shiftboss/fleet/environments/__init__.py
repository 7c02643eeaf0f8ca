"""Whether a project's environment works, and what it costs on disk."""
