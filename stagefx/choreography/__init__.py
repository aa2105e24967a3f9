"""Choreography following: learning a piece from a run-through, and estimating the position in it."""
