"""The HTTP servers of the operator page and the studio."""
