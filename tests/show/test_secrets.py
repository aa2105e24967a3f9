"""Redacting secrets from a show's text."""

import pytest

from stagefx.cues.compilation.compiler import compile_show
from stagefx.show.loader import parse_show
from stagefx.show.secrets import find_redacted_secrets, redact_show_secrets

CUES = "cues: [{number: 1, do: [{to: sound, cue: 4711}, {to: sound, osc: /a, args: [4711, 'x']}]}]\n"
QLAB = "type: qlab, host: 127.0.0.1"
OUTPUTS = f"outputs: {{sound: {{{QLAB}}}}}\n"


def list_actions(text):
    return [cue.schedule.actions for cue in compile_show(parse_show(text), {}).cues]


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"{OUTPUTS}camera: {camera}\n"
            for camera in (
                "rtsp://admin:s3cret@camera.test:554/live",
                "rtsp://s3cret@camera.test/live",
                "rtsp://camera.test/s3cret",
                "rtmp://camera.test/live/s3cret",
                "rtsps://camera.test:7441/s3cret?enableSrtp",
                "https://camera.test/s3cret/video.mjpg # or rtsp://camera.test/s3cret",
                "'rtsp://admin:p@s3cret/x y#z@camera.test/live'",
                '"rtsp://admin:\\x733cret@camera.test/live"',
                "\u201chttp://camera.test/video?user=a&pwd=s3cret\u201d",
                "http://camera.test/video?loginuse=a&loginpas=s3cret&rate=0",
                "rtsp://camera.test/user=admin_password=s3cret_channel=1",
                "srt://camera.test:9000?mode=caller&passphrase=s3cret",
                ">-\n  rtsp://admin:s3cret@camera.test/live\n",
            )
        ),
        f"outputs: {{sound: {{{QLAB}, passcode: s3cret}}}}\n",
        f"outputs:\r\n é: {{{QLAB}}}\r\n sound:\r\n  <<: {{{QLAB}}}\r\n  'passcode': s3cret # s3cret\r\n",
        f"\ufeffoutputs: {{sound: &desk {{{QLAB}, passcode: s3cret}}, spare: {{<<: *desk, port: 53001}}}}\n",
        f"outputs: {{sound: {{{QLAB}, passcode: &code s3cret}}, \U0001f483: {{{QLAB}, passcode: *code}}}}\n",
        f"# rtsp://a:s3cret@camera.test/\n# passcode: s3cret\noutputs: {{sound: {{{QLAB}, passcode: 1}}}}\n",
    ],
)
def test_secret_is_removed_and_actions_are_unchanged(text):
    redacted = redact_show_secrets(text + CUES)
    assert "3cret" not in redacted
    assert redacted.endswith(CUES)
    assert list_actions(redacted) == list_actions(text + CUES)
    assert list(find_redacted_secrets(parse_show(redacted)))
    assert not list(find_redacted_secrets(parse_show(text + CUES)))
    assert redact_show_secrets(redacted) == redacted


def test_step_that_aliases_passcode_keeps_its_value():
    text = f"outputs: {{sound: {{{QLAB}, passcode: &n 4711}}}}\n" + CUES.replace("[4711", "[*n")
    redacted = redact_show_secrets(text)
    assert parse_show(redacted).outputs["sound"].passcode != "4711"
    assert list_actions(redacted) == list_actions(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "camera: 0  # the webcam\n",
        "camera: http://camera.test:8080/?action=stream&fps=30\n",
        "camera: rtsp://camera.test:554/Streaming/Channels/101\n",
        "camera: udp://@127.0.0.1:1234\n",
        "camera: take@2.mp4\nname: 'passcode: #1'\n",
        "outputs: {passcode: {type: qlab, passcode: null}}\n",
    ],
)
def test_show_without_secrets_is_unchanged(text):
    assert redact_show_secrets(text) == text
