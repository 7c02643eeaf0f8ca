"""The dashboard's pages. Every module here is loaded."""
