"""Rejecting the people that the camera sees in a projected background."""
