"""The projector worker's configuration and extension point. Importing this loads no pygame."""

from pathlib import Path
from typing import NamedTuple

from stagefx.projector.messages import ProjectorSetup

PROJECTOR_MODULE = "stagefx.runtime.workers.projector.process"
FALLBACK_ROLE = "fallback"
"""The role of the process that shows the fallback window."""
HANDOVER_FILE_NAME = "relief"
"""The name of the handover file in a show's journal directory."""


class ProjectorWorkerConfig(NamedTuple):
    """The first message to a projector process."""

    setup: ProjectorSetup
    handover_path: Path
    """The show's next engine touches this file once its own projector window is visible."""


class ProjectorExtensionMessage:
    """The base class of the extra messages that a module named in `EngineOptions.projector_module` takes."""

    __slots__ = ()
