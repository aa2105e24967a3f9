"""The show file: its schema and its error messages."""
