"""Colours, levels, titles, masks and effect images, from the show file to recovery, replay and archives."""

import shutil

import pytest
from PIL import Image

from stagefx.core.projector_state import (
    BackgroundImage,
    ChangeEffects,
    EffectState,
    ProjectorState,
    ScreenMask,
    Title,
)
from stagefx.journal.replay import replay_journal
from stagefx.journal.writer import find_journal
from stagefx.project.archive.extractor import extract_archive
from stagefx.project.archive.writer import write_archive
from stagefx.project.loader import load_project
from stagefx.project.validation.summary import check_show
from stagefx.runtime.workers.projector.client import requires_projector
from stagefx.runtime.workers.vision.client import resolve_frame_source
from stagefx.show.diagnostics import ShowValidationError
from support.engine_harness import start_and_crash_engine, start_engine, submit_commands, wait_for_reload

SHOW_TEXT = """\
camera: none
go_guard: 0s
projector: {font: ../fonts/serif.ttf}
cues:
  - number: 1
    do:
      - {background: "#102040", level: 80%}
      - {background_level: 50%}
      - {title: "वर्णम्\\nதில்லானா", colour: gold, position: top}
      - {mask: ../arch.png, area: [0.1, 0, 0.9, 1], invert: true}
      - {effect: fill, image: ../fire.png}
  - number: 2
    do: [{background: amber}, {title: none}, {mask: none}, {effect: none}]
"""


@pytest.fixture
def show_path(tmp_path):
    for name in ("show", "fonts"):
        (tmp_path / name).mkdir()
    shutil.copy("/usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf", tmp_path / "fonts/serif.ttf")
    for name in ("arch.png", "fire.png"):
        Image.new("RGB", (16, 9), "white").save(tmp_path / name)
    (tmp_path / "show/show.yaml").write_text(SHOW_TEXT, "utf-8")
    return tmp_path / "show/show.yaml"


def create_first_cue_state(directory):
    """Return the state that cue 1 of `SHOW_TEXT` leaves, for a show in `directory`."""
    return ProjectorState(
        background_color=(16, 32, 64),
        background_level=0.5,
        title=Title("वर्णम्\nதில்லானா", 0.1, (255, 200, 60), "top", directory / "../fonts/serif.ttf"),
        mask=ScreenMask(directory / "../arch.png", (0.1, 0, 0.9, 1), 0, is_inverted=True),
    ).apply_command(
        ChangeEffects((EffectState("fill", 1, image=BackgroundImage(directory / "../fire.png")),))
    )


def get_projector_state(engine):
    return engine._workers.projector.state


async def test_state_survives_step_back_reload_crash_and_replay(show_path):
    expected_state = create_first_cue_state(show_path.parent)
    async with start_and_crash_engine(show_path) as engine:
        submit_commands(engine, "go", "go")
        assert get_projector_state(engine) == ProjectorState(background_color=(255, 170, 0))
        engine.submit_command("start_from", "2")
        assert get_projector_state(engine) == expected_state
        engine.submit_command("back")
        show_path.write_text(SHOW_TEXT.replace("amber", "teal"), "utf-8")
        await wait_for_reload(engine)
        assert get_projector_state(engine) == expected_state
    result = replay_journal(find_journal(show_path))
    assert (result.difference, len(result.fired_records)) == (None, 2)
    async with start_engine(show_path) as engine:
        assert get_projector_state(engine) == expected_state


def test_archive_contains_font_mask_and_effect_image(show_path, tmp_path):
    write_archive(show_path, tmp_path / "tour.zip")
    extracted_path = extract_archive(tmp_path / "tour.zip", tmp_path / "away")
    state = load_project(extracted_path, decode_media=True).compiled.compute_projector_state_before(1)
    paths = (state.title.font, state.mask.shape, state.get_effect("fill").image.file)
    assert all(path.resolve().is_relative_to(tmp_path / "away") and path.is_file() for path in paths)


@pytest.mark.parametrize("step", ["title: Varnam", "mask: oval", "background: warm white"])
def test_step_opens_projector_without_camera(show_path, step):
    loaded_show = load_project(show_path, f"cues: [{{number: 1, do: {{{step}}}}}]")
    assert requires_projector(loaded_show)
    assert resolve_frame_source(loaded_show, None) is None


@pytest.mark.parametrize(
    ("step", "expected_message"),
    [
        ('background: "#12345"', "is not a colour"),
        ("background: ambre", 'did you mean "amber"'),
        ("background_level: 2", "is not a level"),
        ('title: "A\\u0378"', "no font has U+0378"),
        ("title: A, font: DejaVu Seriff", 'did you mean "DejaVu Serif"'),
        ("title: A, font: absent.otf", "there is no file"),
        ("title: A, font: damaged.ttf", "is not a font"),
        ("title: A, size: 0", "at least 2%"),
        ("titel: A", 'did you mean "title"'),
        ("mask: ovall", 'did you mean "oval"'),
        ("mask: damaged.ttf", "not a picture"),
        ("mask: none, invert: true", "does not go with"),
        ("mask: oval, area: [0.9, 0, 0.1, 1]", "an area is"),
        ("effect: fill", "needs the `image`"),
        ("effect: fill, image: absent.png", "there is no file"),
        ("effect: fill, image: fire", "neither a file nor"),
        ("effect: live, image: ../fire.png", "only with `effect: fill`"),
    ],
)
def test_check_reports_invalid_step(show_path, step, expected_message):
    show_path.with_name("damaged.ttf").write_text("text")
    show_path.write_text(f"camera: none\ncues:\n  - number: 1\n    do: {{{step}}}\n")
    with pytest.raises(ShowValidationError) as exception_info:
        check_show(show_path)
    [diagnostic] = exception_info.value.diagnostics
    assert expected_message in diagnostic.message
