"""Every operation, defined once and served by every surface. Each module here is loaded into the registry."""
