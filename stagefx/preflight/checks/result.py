"""The result type of the pre-show checks."""

from typing import Literal, NamedTuple

from stagefx.core.errors import StagefxError


class CheckResult(NamedTuple):
    """One line of `stagefx doctor`. `remedy` is empty only if `status` is "ok"."""

    subject: str
    status: Literal["ok", "warn", "fail"]
    message: str
    remedy: str = ""


def create_failure(subject: str, error: StagefxError, default_remedy: str) -> CheckResult:
    """Return a failed check of `subject` for `error`, with `default_remedy` if the error has no remedy."""
    return CheckResult(subject, "fail", error.message, error.remedy or default_remedy)
