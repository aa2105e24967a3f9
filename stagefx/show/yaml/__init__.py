"""Parsing and editing YAML with source positions."""
