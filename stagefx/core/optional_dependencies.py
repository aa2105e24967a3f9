"""The check for the libraries that only offline commands need."""

from importlib.util import find_spec

from stagefx.core.errors import ErrorCode, StagefxError

_STUDIO_MODULES = ("torch", "transformers", "onnxscript", "scipy", "sklearn", "matplotlib")


def require_studio_extra() -> None:
    """Raise StagefxError unless every module of the `studio` extra is installed. None is imported."""
    if missing_modules := [name for name in _STUDIO_MODULES if not find_spec(name)]:
        raise StagefxError(
            f"this needs the studio extra ({', '.join(missing_modules)} not installed)",
            code=ErrorCode.MISSING_DEPENDENCY,
            remedy='in stagefx\'s folder, run pip install ".[studio]"',
        )
