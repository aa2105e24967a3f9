"""Manifests of the pinned networks, installed as stagefx.models."""
