"""One module for each subject. Every module here is part of the schema."""
