"""The backlog on the one path: queue entries become threads, and their commits become proposals."""
