"""Access tokens for the web pages."""

import logging
import re
import secrets
from contextlib import suppress

from stagefx.core.diagnostics.redaction import register_secret
from stagefx.core.errors import StagefxError
from stagefx.core.state_directory import get_state_directory
from stagefx.storage.atomic_write import open_atomic_writer

LOOPBACK_TOKEN_FILE_NAME = "loopback-token"
_TOKEN_BYTES = 16
_TOKEN_PATTERN = re.compile(r"[A-Za-z0-9_-]{22}")

logger = logging.getLogger(__name__)


def generate_token() -> str:
    """Return a new random token, which logs will redact."""
    token = secrets.token_urlsafe(_TOKEN_BYTES)
    register_secret(token)
    return token


def load_loopback_token() -> str:
    """Return this user's token for servers on loopback, creating it if its file is absent or invalid.

    The token persists so that an open page reconnects after a crash and a restart. Only the user can read
    its file. If that cannot be written, the token lasts for this process only.
    """
    path = get_state_directory() / LOOPBACK_TOKEN_FILE_NAME
    with suppress(OSError, UnicodeError):
        if _TOKEN_PATTERN.fullmatch(token := path.read_text("ascii")):
            register_secret(token)
            return token
    token = generate_token()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open_atomic_writer(path, mode=0o600) as file:
            file.write(token.encode())
    except (OSError, StagefxError) as error:
        logger.info("The loopback token will not persist: %s", error)
    return token


def matches_token(candidate: str, token: str) -> bool:
    """Return whether `candidate` equals `token`, in constant time."""
    return secrets.compare_digest(candidate.encode(errors="replace"), token.encode())
