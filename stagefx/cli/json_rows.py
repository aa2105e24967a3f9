"""The `--json` rows of `doctor`, `report` and `track`. The keys are a public format."""

from typing import TYPE_CHECKING

from stagefx.core.joints import JOINT_NAMES

if TYPE_CHECKING:
    from stagefx.core.performer import Performer, PixelKeypoints
    from stagefx.preflight.checks.result import CheckResult
    from stagefx.reports.performance.journal_parser import PerformanceEntry


def encode_doctor_row(check: CheckResult) -> dict[str, object]:
    """Return the `doctor --json` row for `check`."""
    return {
        "subject": check.subject,
        "verdict": check.status,
        "finding": check.message,
        "remedy": check.remedy,
    }


def encode_report_row(entry: PerformanceEntry) -> dict[str, object]:
    """Return the `report --json` row for `entry`."""
    return {
        "time": entry.time_of_day,
        "at_s": entry.at_s,
        "kind": entry.kind,
        "name": entry.name,
        "detail": entry.detail,
        "source": entry.source,
        "score": entry.score,
        "delay_ms": entry.delay_ms,
        "lasted_s": entry.duration_s,
        "delivery": entry.delivery_state,
    }


def encode_tracked_performer(performer: Performer[PixelKeypoints], include_hands: bool) -> dict[str, object]:
    """Return `performer` as an item of `people` in a `track --json` row, with hands if `include_hands`."""
    keypoints = performer.keypoints
    row: dict[str, object] = {
        "id": performer.number,
        "track": performer.track_id,
        "joints": dict(zip(JOINT_NAMES, keypoints.pixels.round(2).tolist(), strict=True)),
    }
    if include_hands:
        row["hands"] = {side: hand.points[:, :2].round(1).tolist() for side, hand in keypoints.hands.items()}
    return row
