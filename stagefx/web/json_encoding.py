"""The JSON encodings that both pages use. The keys are explicit, because the pages' scripts read them."""

import json
from typing import Any

from stagefx.consoles.endpoint import EndpointHealth
from stagefx.runtime.snapshot import PerformerSnapshot

type JsonObject = dict[str, object]


def serialize_json(value: object) -> str:
    """Return `value` as compact JSON. It may contain NumPy scalars."""
    return json.dumps(value, default=_convert_numpy_scalar, separators=(",", ":"))


def encode_performer(performer: PerformerSnapshot) -> JsonObject:
    """Return `performer` in the form that the camera overlay draws."""
    return {
        "performer": performer.number,
        "position": performer.position,
        "joints": performer.keypoints,
        "matches": [
            {"name": match.name, "score": match.score, "hand": match.hand} for match in performer.matches
        ],
    }


def encode_endpoint_health(health: EndpointHealth) -> JsonObject:
    """Return the connection state and the counters in `health`."""
    return {
        "name": health.name,
        "type": health.type,
        "state": health.state,
        "detail": health.detail,
        "sent": health.sent,
        "confirmed": health.confirmed,
        "failed": health.failed,
        "dropped": health.dropped,
    }


def _convert_numpy_scalar(value: Any) -> object:
    return value.item()
