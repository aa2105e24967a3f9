"""Flagging the frames that depend on damaged video data."""

import av
import numpy as np
import pytest

from stagefx.storage.media.damage_tracking import DamageTracker
from stagefx.storage.media.video import open_video
from support.media_files import create_rgb_frame, encode_video, zero_bytes

FRAME_COUNT = 60
KEYFRAME_INTERVAL = 10


def write_panning_video(path, **options):
    texture = np.random.default_rng(0).integers(0, 255, (16, 60, 3)).repeat(4, axis=0).repeat(4, axis=1)
    frames = [create_rgb_frame(texture[:, 2 * index : 2 * index + 96]) for index in range(FRAME_COUNT)]
    return encode_video(path, frames, options={"sc_threshold": "0", **options}, gop_size=KEYFRAME_INTERVAL)


def decode_with_loss(path, lost_packet_index, thread_count):
    """Decode `path` on `thread_count` threads without the packet at `lost_packet_index`.

    Return the pixels and the damage flag of each frame, by timestamp.
    """
    results = {}
    with av.open(path) as container:
        codec = container.streams.video[0].cctx
        codec.thread_type, codec.thread_count = "AUTO", thread_count
        tracker = DamageTracker(codec)
        packets = [packet for packet in container.demux(video=0) if packet.size]
        for index, packet in enumerate([*packets, None]):
            if index == lost_packet_index:
                tracker.record_loss()
                continue
            for frame, is_damaged in tracker.decode_packet(packet):
                results[frame.pts] = frame.to_ndarray().tobytes(), is_damaged
    return results


@pytest.mark.parametrize("thread_count", [1, 4])
@pytest.mark.parametrize("options", [{"bf": "0"}, {"bf": "3"}, {"bf": "0", "intra-refresh": "1"}])
@pytest.mark.parametrize("lost_packet_index", [11, 15, 20])
def test_frames_after_loss_are_flagged_until_they_are_exact(
    tmp_path, options, lost_packet_index, thread_count
):
    path = write_panning_video(tmp_path / "a.mp4", **options)
    expected = decode_with_loss(path, None, thread_count)
    assert not any(is_damaged for _, is_damaged in expected.values())

    actual = decode_with_loss(path, lost_packet_index, thread_count)
    clean_frames = {timestamp: result for timestamp, result in actual.items() if not result[1]}
    assert all(result == expected[timestamp] for timestamp, result in clean_frames.items())
    assert list(clean_frames)[-KEYFRAME_INTERVAL:] == list(expected)[-KEYFRAME_INTERVAL:]


def test_decoded_frames_are_flagged_inside_damaged_interval(tmp_path):
    path = zero_bytes(write_panning_video(tmp_path / "a.ts"), 0.4, 0.03)
    with open_video(path) as decoder:
        flags_by_time = {decoded.at_s: decoded.is_damaged for decoded in decoder.decode_frames()}
    [(start_s, end_s)] = decoder.damaged_intervals
    assert any(flags_by_time.values())
    assert flags_by_time == {at_s: start_s - 1e-6 <= at_s < end_s for at_s in flags_by_time}
