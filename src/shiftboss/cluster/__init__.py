"""Several machines: PostgreSQL and Procrastinate carry runs from the coordinator to workers."""
