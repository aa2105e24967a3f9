"""The worker that renders the projector's window."""
