"""Redacting secrets from log text and URLs."""

import pytest

from stagefx.core.diagnostics import redaction
from stagefx.core.diagnostics.redaction import redact_secrets, redact_url, register_secret


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("cannot open rtsp://admin:{}@127.0.0.1:554/main", "hunter2"),
        ("'rtsp://admin:{}@127.0.0.1/main'", "p@ss/w#r?d'"),
        ("rtsp://admin:{}@127.0.0.1/main", "two words"),
        ("rtsp://:{}@127.0.0.1/main", "1234"),
        ("https://{}@127.0.0.1/", "abc123"),
        ("cannot read rtsp://127.0.0.1/{}: timeout", "SECRET"),
        ("Connection refused: 'rtmp://127.0.0.1/live/{}'", "a1b2-c3d4"),
        ("rtsps://127.0.0.1:7441/{}?enableSrtp", "kW3xZp9"),
        ("http://[::1]:8080/{}/video.mjpg, by stage@localhost", "4711"),
        ("Operator page: http://127.0.0.1:8000/?token={}", "Zx-9_a"),
        ("GET /feed?a=1&access_token={}&b=2 failed", "Zx-9_a"),
        ("srt://127.0.0.1:9000?passphrase={}&mode=caller", "s3cret,!"),
        ("http://127.0.0.1/video.cgi?user=admin&pwd={}", "hunter2"),
        ("desk: {{type: qlab, passcode: {}, port: 53000}}", "open sesame"),
        ('{{"passcode": {}, "port": 1}}', r'"12,\"34"'),
        ("QLab(passcode={}, port=1)", "'1234'"),
        ("Authorization: Bearer {}", "hf_abc.def"),
        ("[type=string_pattern_mismatch, input_value={}, input_type=str]", "'é1234'"),
    ],
)
def test_secret_is_replaced_and_its_context_kept(template, secret):
    assert redact_secrets(template.format(secret)) == template.format("***")


@pytest.mark.parametrize(
    "text",
    [
        "http://127.0.0.1:8000/ is served by stage@localhost",
        "Report: file:///home/dancer/report.html",
        "QLab refused the passcode; copy it into `passcode`",
        '  File "access.py", line 57, in links\n    token = self.tokens[role]',
    ],
)
def test_text_without_secrets_is_unchanged(text):
    assert redact_secrets(text) == text


def test_registered_secret_is_replaced_without_context(monkeypatch):
    monkeypatch.setattr(redaction, "_registered_secrets", set())
    register_secret("4711")
    register_secret("")
    register_secret("12")
    assert redact_secrets("Cue 12 fired") == "Cue 12 fired"
    assert redact_secrets("Osc('/connect', ('4711',)) to 47110") == "Osc('/connect', ('***',)) to 47110"


@pytest.mark.parametrize(
    "path",
    [
        "/Streaming/Channels/101",
        "/cam/realmonitor?channel=1&subtype=0",
        "/h264Preview_01_main",
        "/axis-media/media.amp",
        "/live/index.m3u8",
        "/?action=stream",
    ],
)
def test_conventional_camera_path_is_unchanged(path):
    assert redact_url(f"rtsp://127.0.0.1:554{path}") == f"rtsp://127.0.0.1:554{path}"


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("rtsp://admin:a b@c/d@camera.test/main", "rtsp://X@camera.test/main"),
        ("rtsp://[unclosed/s3cret", "rtsp://X"),
        ("http://camera.test/video?s3cret", "http://camera.test/video?X"),
    ],
)
def test_url_is_redacted_with_placeholder_and_without_user_name(url, expected):
    assert redact_url(url, "X", keep_user_name=False) == expected
