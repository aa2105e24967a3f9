"""Tracking which frames of a video stream may have artifacts because of lost or corrupt data."""

from collections.abc import Iterator

import av

_MAX_PENDING_KEYFRAMES = 64
"""Exceeds any decoder's buffer size, so that only keyframes that the decoder discarded are evicted."""


class DamageTracker:
    """Decodes the packets of one video stream with `codec`, and flags frames that depend on damaged data.

    Frames are predicted from earlier ones, so damage lasts until a keyframe that follows it. A stream with
    intra refresh has recovery points instead of keyframes, and is clean after one whole refresh cycle.
    """

    def __init__(self, codec: av.VideoCodecContext) -> None:
        self._codec = codec
        self.loss_count = 0
        """The number of losses and decoder errors so far."""
        self._is_damaged = False
        self._recovery_point_count = 0
        self._pending_keyframes: dict[int | None, bool] = {}
        """By timestamp, whether each key packet inside the decoder follows the latest loss."""

    def record_loss(self) -> None:
        """Record that data is missing or corrupt before the next packet."""
        self._mark_damaged()
        # Threads and reordering delay the output, so a keyframe that precedes the loss may still be pending.
        self._pending_keyframes = dict.fromkeys(self._pending_keyframes, False)

    def decode_packet(self, packet: av.Packet[av.VideoStream] | None) -> Iterator[tuple[av.VideoFrame, bool]]:
        """Yield each frame that `packet` completes, and whether it may have artifacts. None flushes.

        A frame that the decoder itself reports as corrupt is dropped.
        """
        if packet is not None:
            self._record_packet(packet)
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self.record_loss()
            return
        for frame in frames:
            follows_loss = self._pending_keyframes.pop(frame.pts, None)
            if frame.is_corrupt or frame.decode_error_flags:
                self._mark_damaged()
                continue
            self._recovery_point_count += bool(follows_loss)
            # The refresh cycle that starts at one recovery point is complete by the next.
            if (frame.key_frame and follows_loss is not False) or self._recovery_point_count > 1:
                self._is_damaged = False
            yield frame, self._is_damaged

    def _record_packet(self, packet: av.Packet[av.VideoStream]) -> None:
        if packet.is_keyframe:
            self._pending_keyframes[packet.pts] = True
            if len(self._pending_keyframes) > _MAX_PENDING_KEYFRAMES:
                del self._pending_keyframes[next(iter(self._pending_keyframes))]
        if packet.is_corrupt:
            self.record_loss()

    def _mark_damaged(self) -> None:
        self.loss_count += 1
        self._is_damaged, self._recovery_point_count = True, 0
