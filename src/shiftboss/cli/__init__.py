"""The command line. It imports nothing heavy unless it has to work without a daemon."""
