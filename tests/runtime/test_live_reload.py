"""Saving the show file while the engine runs."""

import gc
import socket

import pytest

from stagefx.core.errors import StagefxError
from stagefx.cues.reload.state_migration import match_show_cues
from stagefx.journal.replay import replay_journal
from stagefx.project.loader import load_project
from stagefx.project.reload.edit_validation import validate_edit
from stagefx.project.reload.file_watcher import ShowEdit
from stagefx.show.schema.root import Cue
from stagefx.show.yaml.document import YamlDocument
from support.cli_runner import write_solid_images
from support.engine_harness import start_engine, submit_commands, wait_for_log_message, wait_for_reload
from support.polling import wait_until_async


def build_cues(addresses):
    """Return show text with one cue for each of `addresses`, numbered from 1, that sends it to the desk."""
    cues = (
        f"  - number: {number}\n    do:\n      - to: desk\n        osc: /{address}\n"
        for number, address in enumerate(addresses, 1)
    )
    return f"go_guard: 0s\ncues:\n{''.join(cues)}"


def submit_go(engine, count=1):
    submit_commands(engine, *["go"] * count)


@pytest.fixture
def disabled_garbage_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


async def test_edit_keeps_standby_and_journal_replays(write_show, desk):
    async with start_engine(write_show(build_cues("abc"))) as engine:
        submit_go(engine)
        write_show(build_cues(["a", "edited", "c"]).replace("cues:", "cues:\n  - {number: 0.5}"))
        await wait_for_reload(engine)
        submit_go(engine)
        await wait_until_async(lambda: len(desk.received_addresses) == 2)
    assert desk.received_addresses == ["/a", "/edited"]
    result = replay_journal(engine.journal_path)
    assert (result.difference, [record["name"] for _, record in result.fired_records]) == (None, ["1", "2"])


@pytest.mark.parametrize("invalid_text", ["cues: [{number: 1, hodl: 2}]", "", "cues: [", None])
async def test_invalid_or_deleted_file_does_not_replace_running_show(write_show, desk, invalid_text):
    async with start_engine(show_path := write_show(build_cues("abc"))) as engine:
        if invalid_text is None:
            show_path.unlink()
        else:
            show_path.write_text(invalid_text)
        await wait_for_log_message(engine, "The edit was not loaded")
        submit_go(engine)
        assert await wait_until_async(lambda: desk.received_addresses) == ["/a"]
        write_show(build_cues("abc"))
        await wait_until_async(lambda: not engine.get_snapshot().faults)
        assert engine.get_snapshot().cues.standby == "2"


@pytest.mark.parametrize("invalid_line", ["hodl: 2", "hold: never", "poses: absent.poses", "triggers: ["])
async def test_replaced_and_rejected_shows_are_freed_without_garbage_collection(
    write_show, disabled_garbage_collector, invalid_line
):
    def count_show_objects():
        return sum(type(instance) in (Cue, YamlDocument) for instance in gc.get_objects())

    async with start_engine(write_show(build_cues("abc"))) as engine:
        initial_count = count_show_objects()
        write_show(build_cues("abc") + invalid_line)
        await wait_until_async(lambda: engine.get_snapshot().faults)
        write_show(build_cues("abc"))
        await wait_until_async(lambda: not engine.get_snapshot().faults)
        assert count_show_objects() == initial_count


async def test_rejected_edit_is_retried_after_missing_image_is_created(write_show, tmp_path):
    text = "cues: [{number: 1, do: {background: blue.png}}, {number: 2}]\n"
    async with start_engine(write_show(text)) as engine:
        write_show(text.replace("blue", "green"))
        await wait_for_log_message(engine, "green.png")
        assert engine.get_snapshot().revision == 0

        write_solid_images(tmp_path, green=(0, 200, 0))
        await wait_for_reload(engine)
        submit_go(engine)
        assert (engine.get_snapshot().revision, engine.get_snapshot().projector.image_name) == (
            1,
            "green.png",
        )


async def test_rejected_edit_is_retried_after_busy_port_is_released(write_show):
    async with start_engine(write_show(build_cues("ab"))) as engine:
        with socket.socket(type=socket.SOCK_DGRAM) as blocking_socket:
            blocking_socket.bind(("127.0.0.1", 0))
            port = blocking_socket.getsockname()[1]
            write_show(f"remote: {{port: {port}}}\n{build_cues('ab')}")
            await wait_for_log_message(engine, f"UDP port {port}")
        await wait_for_reload(engine)
        assert engine.loaded_show.show.remote.port == port


async def test_renumbering_keeps_standby_cue_and_journal_replays(write_show, desk):
    async with start_engine(write_show(build_cues("abcde"))) as engine:
        submit_go(engine, 2)
        write_show(build_cues("xabcde"))
        await wait_for_log_message(engine, "Standby cue 3 is now cue 4")
        submit_go(engine)
        await wait_until_async(lambda: len(desk.received_addresses) == 3)
    assert desk.received_addresses == ["/a", "/b", "/c"]
    assert replay_journal(engine.journal_path).difference is None


@pytest.mark.parametrize("fired_count", [4, 5])
async def test_file_saved_in_two_parts_repeats_no_cue(write_show, desk, fired_count):
    async with start_engine(write_show(build_cues("abcde"))) as engine:
        submit_go(engine, fired_count)
        write_show(build_cues("ab"))
        await wait_for_log_message(engine, "may be half-written")
        write_show(build_cues("abcdef"))
        await wait_for_reload(engine)
        submit_go(engine, 6 - fired_count)
        await wait_until_async(lambda: len(desk.received_addresses) == 6)
    assert desk.received_addresses == [f"/{address}" for address in "abcdef"]


@pytest.mark.parametrize("edited_addresses", [["a", "b", "cc"], ["x", "a", "b", "cc"]])
def test_every_truncation_at_or_before_standby_is_rejected(write_show, edited_addresses):
    running_show = load_project(path := write_show(build_cues(["a", "b", "cc"])))
    full_text, rejected_count = write_show(build_cues(edited_addresses)).read_text(), 0
    for length in range(full_text.index("cues:"), len(full_text) - 1):
        try:
            edited_show = load_project(path, full_text[:length])
        except StagefxError:
            continue
        edit = ShowEdit(edited_show, match_show_cues(running_show.compiled, edited_show.compiled), age_s=60)
        with pytest.raises(StagefxError, match="save it again"):
            validate_edit(running_show, edit, 2)
        rejected_count += 1
    assert rejected_count > 5


async def test_second_save_confirms_deletion_of_standby_and_all_later_cues(write_show):
    async with start_engine(write_show(build_cues("abc"))) as engine:
        submit_go(engine)
        write_show(build_cues("a"))
        await wait_for_log_message(engine, "save it again")
        assert engine.get_snapshot().cues.standby == "2"
        write_show(build_cues("a"))
        await wait_for_reload(engine)
        assert engine.get_snapshot().cues.standby is None


async def test_deleting_only_later_cues_needs_no_confirmation(write_show):
    async with start_engine(write_show(build_cues("abc"))) as engine:
        submit_go(engine)
        write_show(build_cues("ab"))
        await wait_for_reload(engine)
        assert (engine.get_snapshot().cues.standby, len(engine.loaded_show.compiled.cues)) == ("2", 2)


async def test_ambiguous_edit_is_deferred_until_standby_is_certain(write_show):
    async with start_engine(write_show(build_cues("abcd"))) as engine:
        submit_go(engine, 2)
        write_show(build_cues("axyzd"))
        await wait_for_log_message(engine, "no certain position")
        assert engine.get_snapshot().revision == 0
        submit_go(engine)
        await wait_for_reload(engine)
        assert engine.get_snapshot().cues.standby == "5"
