"""Example shows, installed as stagefx.shows."""
