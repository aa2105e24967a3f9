"""Atomic writes, backups, caches, stored formats and media decoding."""
