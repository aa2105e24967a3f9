"""The music worker under a running engine."""

import wave

import numpy as np
import psutil

from support.engine_harness import start_engine, wait_for_log_message
from support.polling import wait_until_async


async def test_music_resumes_at_current_position_after_worker_is_killed(write_show, tmp_path, monkeypatch):
    # Each sample encodes its position in the track, and SDL's disk driver writes the output to a file.
    with wave.open(str(tmp_path / "ramp.wav"), "wb") as track:
        track.setparams((2, 2, 44100, 0, "NONE", ""))
        track.writeframes(np.linspace(100, 30_100, 60 * 44100).astype("<i2").repeat(2).tobytes())
    monkeypatch.setenv("SDL_AUDIODRIVER", "disk")
    monkeypatch.setenv("SDL_DISKAUDIOFILE", str(output_path := tmp_path / "output.raw"))

    def read_positions_s():
        samples = np.fromfile(output_path, "<i2") if output_path.exists() else np.zeros(0)
        return (samples[samples > 0] - 100) / 500

    cues = """
go_guard: 0s
cues:
  - {number: 1, do: {music: ramp.wav, start: 5s}}
  - {number: 2, do: {music: stop, fade: 100ms}}"""
    async with start_engine(write_show(cues)) as engine:
        engine.submit_command("go")
        await wait_until_async(lambda: len(read_positions_s()) > 20_000)
        last_position_s = read_positions_s()[-1]
        psutil.Process(engine.worker_pids["music"]).kill()
        output_path.unlink()
        await wait_until_async(lambda: len(read_positions_s()))
        assert 5 < last_position_s < read_positions_s()[0]
        engine.submit_command("go")
        await wait_until_async(lambda: not np.fromfile(output_path, "<i2")[-4000:].any())
        assert read_positions_s().max() < 59


async def test_missing_audio_device_is_fault_and_cues_still_fire(write_show, tmp_path, desk, monkeypatch):
    (tmp_path / "a.wav").write_bytes(b"RIFF")
    monkeypatch.setenv("SDL_AUDIODRIVER", "absent")
    show_path = write_show("cues: [{number: 1, do: [{music: a.wav}, {to: desk, osc: /a}]}]")
    async with start_engine(show_path) as engine:
        await wait_for_log_message(engine, "no sound output")
        engine.submit_command("go")
        assert await wait_until_async(lambda: desk.received_addresses) == ["/a"]
