"""The result of `stagefx check`: a show's contents and warnings, without opening a camera or an output."""

from pathlib import Path

from stagefx.project.loader import LoadedShow, load_project


def check_show(path: Path) -> tuple[str, list[str]]:
    """Return a one-line summary of the show `path`, and its warnings. Raises `ShowValidationError`."""
    loaded_show = load_project(path, decode_media=True)
    return f"{path} is ready: {_format_contents(loaded_show) or 'it is empty'}", list_warnings(loaded_show)


def list_warnings(loaded_show: LoadedShow) -> list[str]:
    """Return the warnings of `loaded_show`, followed by those that concern no single line."""
    show = loaded_show.show
    warnings = list(map(str, loaded_show.warnings))
    if not (show.cues or show.triggers or show.controls or show.stream):
        warnings.append("the show has no cues or triggers, so nothing will happen")
    if loaded_show.background_set and not loaded_show.compiled.images:
        warnings.append(
            "no step shows a background, so the screen stays black; add {background: next} to a cue"
        )
    return warnings


def _format_contents(loaded_show: LoadedShow) -> str:
    show, compiled = loaded_show.show, loaded_show.compiled
    choreography_count = sum(part == "choreography" for part in loaded_show.parts_by_name.values())
    counts = {
        "cue": len(show.cues),
        "trigger": len(show.triggers),
        "control": len(show.controls),
        "choreography": choreography_count,
        "pose": len(loaded_show.parts_by_name) - choreography_count,
        "picture": len({image.file for image in compiled.images}),
        "track": len(compiled.music_files),
        "output": len(show.outputs),
    }
    return ", ".join(_format_count(count, noun) for noun, count in counts.items() if count)


def _format_count(count: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{count} {noun if count == 1 else plural}"
