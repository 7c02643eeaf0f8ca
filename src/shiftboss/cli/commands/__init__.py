"""One module for each top-level command, named after it. Each defines `command`."""
