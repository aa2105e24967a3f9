"""The operator page's WebSocket messages. The keys are explicit, because the page's scripts read them."""

from typing import TypedDict

from stagefx.core.camera_health import CameraHealth
from stagefx.core.diagnostics.redaction import redact_secrets
from stagefx.cues.choreography.status import ChoreographyStatus
from stagefx.cues.status import CueStatus
from stagefx.runtime.snapshot import EngineSnapshot, LatencySnapshot, OperatorLogLine, ProjectorSnapshot
from stagefx.web.access_control import AccessRole
from stagefx.web.json_encoding import JsonObject, encode_endpoint_health, encode_performer
from stagefx.web.operator.cue_sheet import CueSheet, compute_image_key


class OperatorStateMessage(TypedDict):
    """One item of the `state` channel."""

    at: float
    """The engine's time when it took the snapshot. The page returns it with each command."""
    role: AccessRole
    lines: list[JsonObject]
    """The log lines that this page has not received."""
    refused: str | None
    """Why this page's latest command was rejected, if it was."""
    sheet: CueSheet | None
    """None if this page already has the current revision."""
    state: JsonObject


def encode_snapshot(snapshot: EngineSnapshot) -> JsonObject:
    """Return `snapshot` without its log, with secrets redacted and the image's path replaced by a key."""
    return {
        "show": snapshot.show_name,
        "revision": snapshot.revision,
        "ready": snapshot.is_ready,
        "mode_label": snapshot.mode_label,
        "cues": _encode_cue_status(snapshot.cues),
        "camera": _encode_camera_health(snapshot.camera),
        "provider": snapshot.provider,
        "figures": [encode_performer(performer) for performer in snapshot.performers],
        "timing": _encode_latency(snapshot.latency),
        "projector": _encode_projector(snapshot.projector),
        "outputs": [encode_endpoint_health(health) for health in snapshot.outputs],
        "problems": [redact_secrets(message) for message in snapshot.faults],
    }


def encode_log_line(line: OperatorLogLine) -> JsonObject:
    """Return `line` with secrets redacted."""
    return {"number": line.number, "time": line.time, "text": redact_secrets(line.text), "kind": line.kind}


def _encode_cue_status(status: CueStatus) -> JsonObject:
    return {
        "mode": status.mode,
        "armed": status.is_armed,
        "held": status.is_hold_requested,
        "blackout": status.is_blackout,
        "countdown_s": status.countdown_s,
        "standby": status.standby,
        "label": status.label,
        "last_fired": status.last_fired,
        "reason": status.reason,
        "progress": status.progress,
        "pose": status.pose,
        "score": status.score,
        "alert": status.alert,
        "choreography": status.choreography and _encode_choreography_status(status.choreography),
    }


def _encode_choreography_status(status: ChoreographyStatus) -> JsonObject:
    return {
        "name": status.name,
        "position": status.position,
        "progress": status.progress,
        "tempo": status.tempo,
        "confidence": status.confidence,
        "is_confident": status.is_confident,
        "countdown_s": status.countdown_s,
    }


def _encode_camera_health(health: CameraHealth) -> JsonObject:
    return {
        "state": health.state,
        "detail": redact_secrets(health.detail),
        "fps": health.fps,
        "size": health.size,
        "dropped": health.dropped,
    }


def _encode_latency(latency: LatencySnapshot) -> JsonObject:
    return {
        "median_ms": latency.median_ms,
        "slow_ms": latency.p95_ms,
        "budget_ms": latency.budget_ms,
        "overruns": latency.overrun_count,
        "shed": latency.shed_features,
    }


def _encode_projector(projector: ProjectorSnapshot) -> JsonObject:
    return {
        "state": projector.state,
        "picture": projector.image_name,
        "fps": projector.fps,
        "limiting_flashes": projector.is_limiting_flashes,
        "file": compute_image_key(projector.image_path) if projector.image_path else None,
    }
