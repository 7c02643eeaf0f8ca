"""The resident process: its lock, its port, and the wiring of its parts."""
