"""The cue logic for conditions on a position in a choreography."""
