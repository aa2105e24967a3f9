"""Tests of opening ONNX Runtime sessions."""

import onnxruntime
import pytest

from stagefx.core.errors import StagefxError
from stagefx.inference.model_store import fetch_model
from stagefx.inference.sessions import SessionConfig, open_session


def test_silent_fallback_from_cuda_to_cpu_is_detected(monkeypatch):
    create_session = onnxruntime.InferenceSession
    monkeypatch.setattr("stagefx.inference.sessions._find_cuda_unavailable_reason", lambda: None)
    monkeypatch.setattr(
        onnxruntime,
        "InferenceSession",
        lambda path, options, *_, **__: create_session(path, options, ["CPUExecutionProvider"]),
    )
    assert open_session(fetch_model("hand"), SessionConfig("auto")).provider == "CPU"
    with pytest.raises(StagefxError, match="fell back to the CPU"):
        open_session(fetch_model("hand"), SessionConfig("cuda"))


def test_invalid_model_file_is_named_in_error(tmp_path):
    (path := tmp_path / "poses.onnx").write_text("hello")
    with pytest.raises(StagefxError, match=r"poses\.onnx"):
        open_session(path)
