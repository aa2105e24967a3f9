"""The `/stagefx/took` message, which users add to the cues of a desk that has no usable cue feedback."""

import re

from stagefx.core.console_commands import FireCue, OscCommand


def parse_cue_announcement(message: OscCommand) -> FireCue | None:
    """Return the cue that `message` announces, or None for any other message."""
    # The pattern is not anchored at the start, because grandMA3 adds its prefix there.
    match = re.search(r"/stagefx/took/(?P<list>[0-9]+)/(?P<cue>[0-9.]+)\Z", message.address)
    return FireCue(match["cue"], match["list"]) if match else None
