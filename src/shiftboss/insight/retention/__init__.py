"""What is deleted when it is old. Each module here may define `expire(fleet, tx)`, which is called daily."""
