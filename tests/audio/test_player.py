"""Decoding of music files, and playback through SDL's disk driver."""

from contextlib import closing

import numpy as np
import pytest

from stagefx.audio.player import MusicPlayer
from stagefx.core.actions import FadeMusic, PlayMusic, StopMusic
from stagefx.core.clock import get_time_s
from stagefx.storage.media.audio import SAMPLE_RATE_HZ, decode_audio
from support.media_files import encode_audio, zero_bytes
from support.polling import wait_until

FILE_NAMES_AND_CODECS = [
    ("a.m4a", "aac"),
    ("alac.m4a", "alac"),
    ("a.ogg", "libopus"),
    ("a.mp3", "libmp3lame"),
    ("a.flac", "flac"),
    ("a.wav", "pcm_s24le"),
    ("a.aiff", "pcm_s16be"),
]


def write_tone(path, codec):
    """Write 4 s of 440 Hz to `path` with `codec`. The amplitude is 0.1 until 3 s, and then 0.5."""
    times_s = np.arange(4 * 48_000) / 48_000
    return encode_audio(path, np.where(times_s < 3, 0.1, 0.5) * np.sin(2 * np.pi * 440 * times_s), codec)


def decode_left_channel(path, start_s=0.0):
    return np.frombuffer(b"".join(decode_audio(path, start_s)), np.int16)[::2] / 32768


def find_onset_s(samples):
    return np.argmax(np.abs(samples) > 0.3) / SAMPLE_RATE_HZ


@pytest.mark.parametrize("start_s", [0, 0.3, 2.25])
@pytest.mark.parametrize(("name", "codec"), FILE_NAMES_AND_CODECS)
def test_audio_is_decoded_from_exact_position_at_original_level(tmp_path, name, codec, start_s):
    samples = decode_left_channel(write_tone(tmp_path / name, codec), start_s)
    assert find_onset_s(samples) == pytest.approx(3 - start_s, abs=0.005)
    assert len(samples) / SAMPLE_RATE_HZ == pytest.approx(4 - start_s, abs=0.03)
    assert samples[-20_000:-5_000].std() == pytest.approx(0.5 / np.sqrt(2), rel=0.06)


def test_damaged_audio_keeps_later_timing(tmp_path):
    samples = decode_left_channel(zero_bytes(write_tone(tmp_path / "a.m4a", "aac"), 0.3))
    assert find_onset_s(samples[2 * SAMPLE_RATE_HZ :]) == pytest.approx(1, abs=0.03)


@pytest.fixture
def player(monkeypatch, tmp_path):
    monkeypatch.setenv("SDL_AUDIODRIVER", "disk")
    monkeypatch.setenv("SDL_DISKAUDIOFILE", str(tmp_path / "output.raw"))
    with closing(MusicPlayer()) as player:
        yield player


def apply_action(player, action):
    player.handle_action(action, now_s := get_time_s(), now_s)


def count_output_samples(tmp_path, level, tolerance=0.001):
    """Return how many of the samples written to `tmp_path` are within `tolerance` of `level`."""
    samples = np.fromfile(tmp_path / "output.raw", np.int16)[::2] / 32768
    return np.count_nonzero(np.abs(samples - level) < tolerance)


@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.ogg", "libopus")])
def test_track_is_output_at_its_volume(player, tmp_path, name, codec):
    apply_action(player, PlayMusic(write_tone(tmp_path / name, codec), volume=0.5, start_s=3.2))
    assert wait_until(lambda: count_output_samples(tmp_path, 0.25, tolerance=0.02) > 500)
    assert count_output_samples(tmp_path, 0.5, tolerance=0.1) == 0
    assert player.error_message is None


@pytest.fixture
def constant_track(tmp_path):
    """A WAV file in `tmp_path` of 2205 samples, all at the level 0.5."""
    return encode_audio(tmp_path / "a.wav", np.full(2205, 0.5), "pcm_s16le", sample_rate=SAMPLE_RATE_HZ)


def test_track_loops_and_fades_to_new_volume(player, tmp_path, constant_track):
    apply_action(player, PlayMusic(constant_track, is_looping=True))
    wait_until(lambda: count_output_samples(tmp_path, 0.5) > 3 * 2205)
    assert count_output_samples(tmp_path, 0.1) == 0
    apply_action(player, FadeMusic(volume=0.2, fade_s=0.5))
    wait_until(lambda: count_output_samples(tmp_path, 0.1) > 2205)
    assert count_output_samples(tmp_path, 0.3, tolerance=0.19) > 0


def test_volume_change_after_stop_does_not_resume_track(player, tmp_path, constant_track):
    for action in (PlayMusic(constant_track, is_looping=True), StopMusic(), FadeMusic(volume=0.2)):
        apply_action(player, action)
    silent_count = count_output_samples(tmp_path, 0)
    wait_until(lambda: count_output_samples(tmp_path, 0) > silent_count + SAMPLE_RATE_HZ // 4)
    assert count_output_samples(tmp_path, 0.1) == 0


def test_undecodable_track_sets_error_message_with_file_name(player, tmp_path):
    (path := tmp_path / "a.mp3").write_bytes(b"not audio")
    apply_action(player, PlayMusic(path))
    assert "a.mp3 is not an audio file" in player.error_message
