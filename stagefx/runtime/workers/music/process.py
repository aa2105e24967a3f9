"""The music worker. It is a separate process so that an audio driver can never delay a cue."""

import queue
from contextlib import suppress

from stagefx.audio.player import MusicPlayer
from stagefx.core.clock import get_time_s
from stagefx.ipc.channel import IpcChannel
from stagefx.runtime.workers.music.messages import TimedMusicAction

_HEARTBEAT_INTERVAL_S = 0.1


def run_worker(current_track: TimedMusicAction | None, channel: IpcChannel) -> None:
    """Resume `current_track`, then play the actions from `channel`.

    The heartbeat is the player's error message, or None.
    """
    player = MusicPlayer()
    actions: queue.SimpleQueue[TimedMusicAction] = queue.SimpleQueue()
    if current_track:
        player.handle_action(*current_track, get_time_s())
    channel.start_reader(actions.put)
    while True:
        channel.send(player.error_message)
        with suppress(queue.Empty):
            player.handle_action(*actions.get(timeout=_HEARTBEAT_INTERVAL_S), get_time_s())
        player.release_stopped_track(get_time_s())
