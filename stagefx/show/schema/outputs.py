"""The `outputs` section: the union of all output settings, discriminated by `type`."""

from typing import Annotated

from pydantic import Field

from stagefx.show.schema.output_types.desks import (
    EosSettings,
    GenericOscSettings,
    GrandMa3Settings,
    Hog4Settings,
    MagicQSettings,
    OnyxSettings,
    QLabSettings,
    QlcPlusSettings,
    ResolumeSettings,
)
from stagefx.show.schema.output_types.dmx import (
    ArtNetSettings,
    SacnSettings,
)
from stagefx.show.schema.output_types.midi import (
    GenericMidiSettings,
    MidiShowControlSettings,
)

AnyOutputSettings = Annotated[
    GenericOscSettings
    | EosSettings
    | GrandMa3Settings
    | MagicQSettings
    | Hog4Settings
    | QLabSettings
    | ResolumeSettings
    | QlcPlusSettings
    | OnyxSettings
    | GenericMidiSettings
    | MidiShowControlSettings
    | SacnSettings
    | ArtNetSettings,
    Field(discriminator="type"),
]
