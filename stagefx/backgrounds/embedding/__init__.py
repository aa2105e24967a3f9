"""Embeddings of library images, and their cache."""
