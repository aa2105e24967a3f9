"""Surfaces, geometry, transitions and keystone correction."""
