"""The per-user directory for journals, checkpoints and the diagnostic log."""

import os
from pathlib import Path


def get_state_directory() -> Path:
    """Return `STAGEFX_STATE`, or the platform's default. The directory may not exist yet."""
    if override := os.environ.get("STAGEFX_STATE"):
        return Path(override)
    import platformdirs  # Deferred: every command imports this module at start-up.

    return platformdirs.user_state_path("stagefx", appauthor=False)
