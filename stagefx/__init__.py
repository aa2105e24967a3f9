"""A stage-effects engine: a camera watches the dancers, and their poses fire cues."""
