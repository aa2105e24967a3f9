"""Reloading a show's files while it runs."""
