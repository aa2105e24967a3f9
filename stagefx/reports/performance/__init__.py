"""The report of a performance, built from its journal."""
