"""The pydantic models of a show file."""
