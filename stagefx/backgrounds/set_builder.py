"""Building and extending a background set, preserving the images that the user kept or rejected."""

from collections.abc import Sequence
from pathlib import Path

from stagefx.backgrounds.ranking.themes import refresh_themes
from stagefx.backgrounds.recommender import BackgroundRecommender
from stagefx.backgrounds.semantics.story import validate_description
from stagefx.backgrounds.set_editor import get_entry, keep_images
from stagefx.backgrounds.set_names import assign_names, replace_sequence
from stagefx.backgrounds.set_store import read_index_or_empty, update_set
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.optional_dependencies import require_studio_extra
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.storage.formats.background_index import (
    MAX_IMAGE_COUNT,
    BackgroundEntry,
    BackgroundIndex,
    SetBuildConfig,
)
from stagefx.storage.formats.background_set import (
    CONTACT_SHEET_FILE_NAME,
    CREDITS_FILE_NAME,
    INDEX_FILE_NAME,
    SetBuildResult,
    read_background_set,
)
from stagefx.storage.output_files import validate_output_directory

_MAX_LOOP_COUNT = 50


def validate_build(set_directory: Path, config: SetBuildConfig) -> None:
    """Raise `StagefxError` if a set cannot be built in `set_directory` from `config`. This takes no time."""
    require_studio_extra()
    validate_output_directory(set_directory)
    for name in (CONTACT_SHEET_FILE_NAME, CREDITS_FILE_NAME):
        if (set_directory / name).exists() and not (set_directory / INDEX_FILE_NAME).exists():
            raise StagefxError(
                f"{set_directory} is not a set, and its {name} would be overwritten",
                code=ErrorCode.ALREADY_EXISTS,
                remedy="move that file, or choose another output directory",
            )
    descriptions = list(filter(None, (*config.themes, config.mood)))
    for description in descriptions:
        validate_description(description)
    for is_invalid, message, remedy in (
        (
            not (config.dancer or config.style),
            "neither --dancer nor --style is given",
            "give the dancer's photos with --dancer, or a style's with --style",
        ),
        (
            descriptions and config.is_baseline,
            f"--method {config.method} cannot compare images with a --theme or a --mood",
            "leave out --method",
        ),
        (
            len(config.themes) > config.top,
            f"{len(config.themes)} themes do not fit a set of {config.top}",
            f"give --top {len(config.themes)} or more",
        ),
        (
            config.render_loops and config.top > _MAX_LOOP_COUNT,
            f"--loops is limited to a set of {_MAX_LOOP_COUNT}, and --top is {config.top}",
            "lower --top",
        ),
    ):
        if is_invalid:
            raise StagefxError(message, code=ErrorCode.INVALID_ARGUMENT, remedy=remedy)


def build_set(
    set_directory: Path, config: SetBuildConfig, progress: ProgressCallback = ignore_progress
) -> SetBuildResult:
    """Create the set in `set_directory` from `config`, or replace those of its images that are not pinned.

    The directories in `config` are absolute, or relative to `set_directory`. Progress is reported to
    `progress`.
    """
    validate_build(set_directory, config)
    initial_index = read_index_or_empty(set_directory)
    recommender = BackgroundRecommender(set_directory, config, initial_index.rejected, progress)
    pinned_entries = [entry for entry in initial_index.pictures if entry.is_pinned]
    candidates = recommender.find_entries(config.top - len(pinned_entries), pinned_entries)

    def transform_index(index: BackgroundIndex) -> BackgroundIndex:
        pinned_by_position = {
            position: entry for position, entry in enumerate(index.pictures) if entry.is_pinned
        }
        entries = _select_new_entries(candidates, index, [*pinned_by_position.values(), *index.rejected])
        del entries[max(0, config.top - len(pinned_by_position)) :]
        for position, entry in pinned_by_position.items():
            entries.insert(position, entry)
        if not entries:
            lines = [*recommender.warnings, "no photo made a background, so nothing was written"]
            raise StagefxError("\n".join(lines), code=ErrorCode.INSUFFICIENT_DATA)
        new_index = replace_sequence(index, entries, recommender.warnings)
        return new_index.copy_with(recipe=config.make_paths_relative(set_directory))

    background_set = update_set(set_directory, transform_index, recommender.entry_factory.new_files)
    return refresh_themes(SetBuildResult(background_set, recommender.warnings), progress)


def rebuild_set(set_directory: Path, progress: ProgressCallback = ignore_progress) -> SetBuildResult:
    """Rebuild the set in `set_directory` from its stored configuration, reporting to `progress`."""
    return build_set(set_directory, _read_build_config(set_directory), progress)


def add_similar_images(
    set_directory: Path, name: str, count: int = 3, progress: ProgressCallback = ignore_progress
) -> SetBuildResult:
    """Pin the image `name` in `set_directory`, and insert up to `count` similar, pinned images after it.

    Progress is reported to `progress`.
    """
    require_studio_extra()
    config = _read_build_config(set_directory)
    initial_index = keep_images(set_directory, name).index
    query_entry = get_entry(initial_index.pictures, name)
    if len(initial_index.pictures) + count > MAX_IMAGE_COUNT:
        raise StagefxError(
            f"a set holds at most {MAX_IMAGE_COUNT} pictures, and {count} more would make"
            f" {len(initial_index.pictures) + count}",
            code=ErrorCode.LIMIT_EXCEEDED,
            remedy="lower --count, or reject some",
        )
    recommender = BackgroundRecommender(set_directory, config, initial_index.rejected, progress)
    candidates = recommender.find_entries(count, initial_index.pictures, query_entry)

    def transform_index(index: BackgroundIndex) -> BackgroundIndex:
        entries = list(index.pictures)
        keys = [entry.key for entry in entries]
        position = keys.index(query_entry.key) + 1 if query_entry.key in keys else len(entries)
        new_entries = _select_new_entries(candidates, index, index.pictures + index.rejected)
        entries[position:position] = (entry.copy_with(kept=True) for entry in new_entries)
        new_index = replace_sequence(index, entries, recommender.warnings)
        return new_index.copy_with(recipe=config.copy_with(top=max(config.top, len(entries))))

    background_set = update_set(set_directory, transform_index, recommender.entry_factory.new_files)
    return refresh_themes(SetBuildResult(background_set, recommender.warnings), progress)


def _read_build_config(set_directory: Path) -> SetBuildConfig:
    if config := read_background_set(set_directory).index.recipe:
        return config
    raise StagefxError(
        f"{set_directory} does not say which photos it came from",
        code=ErrorCode.CONFLICT,
        remedy="run `stagefx recommend` on it first",
    )


def _select_new_entries(
    candidates: Sequence[BackgroundEntry], index: BackgroundIndex, excluded_entries: Sequence[BackgroundEntry]
) -> list[BackgroundEntry]:
    """Return the `candidates` that are not among `excluded_entries`, with their names in `index`."""
    excluded_keys = {entry.key for entry in excluded_entries}
    candidates_by_key = {candidate.key: candidate for candidate in assign_names(candidates, index)}
    return [candidate for key, candidate in candidates_by_key.items() if key not in excluded_keys]
