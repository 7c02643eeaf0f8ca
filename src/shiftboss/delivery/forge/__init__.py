"""A project's life on GitHub: the writes, the watch over its pull requests, its issues and its sensors."""
