"""The operator page in Chromium, connected to a running engine."""

import re
import time

import pytest
from PIL import Image
from playwright.sync_api import expect
from yarl import URL

from stagefx.web.operator.feed import MAX_COMMAND_AGE_S
from support.polling import wait_until
from support.web_server import (
    PausableTcpProxy,
    enter_on_background_loop,
    format_three_cue_show,
    run_show_with_operator_page,
)


@pytest.fixture
def operator_url(tmp_path, console):
    with run_show_with_operator_page(tmp_path, format_three_cue_show(console.port)) as url:
        yield url


def expect_standby(page, cue_number):
    expect(page.locator("#number")).to_have_text(cue_number)


def wait_for_addresses(console, count):
    wait_until(lambda: len(console.received_addresses) >= count)
    return console.received_addresses


@pytest.mark.parametrize(("width", "height"), [(390, 800), (800, 390), (1366, 768)])
def test_every_button_is_in_viewport_and_clickable(open_page, operator_url, width, height):
    page = open_page(operator_url)
    page.set_viewport_size({"width": width, "height": height})
    expect_standby(page, "1")
    buttons = page.locator("#controls button").all()
    assert len(buttons) == 7
    for button in buttons:
        expect(button).to_be_in_viewport(ratio=0.99)
        button.click(trial=True)


def test_cue_sheet_describes_video_steps_and_previews_plain_color(open_page, tmp_path):
    steps = "{background: amber, level: 60%}, {title: Varnam}, {mask: oval}, {background_level: 30%}"
    with run_show_with_operator_page(tmp_path, f"cues: [{{number: 1, do: [{steps}]}}]") as url:
        page = open_page(url)
        expect(page.locator("#cues")).to_contain_text(
            re.compile('background amber at 60% · title ".Varnam." · mask oval · background to 30%')
        )
        expect(page.locator("#next")).to_contain_text("amber")
        page.keyboard.press("Space")
        expect(page.locator("#now")).to_contain_text("amber")
        page.locator("#now img").evaluate("image => image.decode()")


def test_shortcuts_change_mode_and_blackout(open_page, operator_url):
    page = open_page(operator_url)
    expect_standby(page, "1")
    for key, expected_mode in [("a", "Armed"), ("h", "Holding"), ("h", "Armed"), ("Escape", "Disarmed")]:
        page.keyboard.press(key)
        expect(page.locator("#mode")).to_have_text(expected_mode)
    page.keyboard.press("x")
    expect(page.locator("#dark")).to_be_visible()
    page.keyboard.press("x")
    expect(page.locator("#dark")).to_be_hidden()


def test_keyboard_moves_standby_jumps_and_fires_cues(open_page, operator_url, console):
    page = open_page(operator_url)
    expect_standby(page, "1")
    for key, expected_standby in [("ArrowDown", "1.10"), ("Space", "2"), ("ArrowUp", "1.10")]:
        page.keyboard.press(key)
        expect_standby(page, expected_standby)
    assert wait_for_addresses(console, 1) == ["/noon"]

    for key in ("Tab", "Tab", "Enter"):  # The focus passes Share and reaches the first cue.
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Stand by on it")).to_be_focused()
    page.keyboard.press("Enter")
    expect_standby(page, "1")
    page.keyboard.press("Space")
    assert wait_for_addresses(console, 2) == ["/noon", "/dawn"]
    expect_standby(page, "1.10")
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_hold_while_disarmed_is_ignored(open_page, operator_url):
    page = open_page(operator_url)
    expect(page.locator("#pause")).to_contain_text("Only while armed")
    page.keyboard.press("h")
    expect(page.locator("#log")).to_contain_text("Hold ignored")
    expect(page.locator("#mode")).to_have_text("Disarmed")
    page.keyboard.press("a")
    expect(page.locator("#mode")).to_have_text("Armed")
    expect(page.locator("#pause")).to_contain_text("Ignore the dance")


def test_auto_repeated_go_key_fires_one_cue(open_page, operator_url, console):
    page = open_page(operator_url)
    expect_standby(page, "1")
    page.keyboard.down("Space")
    expect_standby(page, "1.10")
    page.keyboard.down("Space")
    page.keyboard.up("Space")
    page.keyboard.press("a")
    expect(page.locator("#mode")).to_have_text("Armed")
    expect_standby(page, "1.10")
    assert wait_for_addresses(console, 1) == ["/dawn"]


def test_pages_share_state_and_viewer_cannot_send_commands(open_page, operator_url, console):
    first_page = open_page(operator_url)
    first_page.get_by_role("button", name="Share").click()
    viewer_page = open_page(first_page.get_by_role("link").last.get_attribute("href"))
    second_page = open_page(operator_url)
    expect(viewer_page.get_by_text("View only")).to_be_visible()
    expect(viewer_page.locator("#go")).to_be_hidden()
    viewer_page.keyboard.press("ArrowDown")

    second_page.locator("#go").click()
    assert wait_for_addresses(console, 1) == ["/dawn"]
    for page in (first_page, second_page, viewer_page):
        expect_standby(page, "1.10")
        expect(page.locator("#log")).to_contain_text("Cue 1 fired by GO")


def test_page_without_token_is_view_only_and_names_remedy(open_page, operator_url):
    page = open_page(str(URL(operator_url).with_query(None)))
    expect_standby(page, "1")
    expect(page.get_by_text("open the link that stagefx printed")).to_be_visible()
    expect(page.locator("#go")).to_be_hidden()


def test_commands_during_stalled_connection_are_discarded(open_page, operator_url, console):
    with enter_on_background_loop(PausableTcpProxy(operator_url)) as proxy:
        page = open_page(proxy.url)
        expect_standby(page, "1")
        proxy.pause_forwarding()
        paused_s = time.monotonic()
        page.keyboard.press("Space")  # The page sends this before it can detect the stall.
        expect(page.get_by_text("Connection lost")).to_be_visible()
        expect(page.locator("#go")).to_be_disabled()
        page.keyboard.press("Space")
        expect(page.get_by_text("That press was not sent")).to_be_visible()
        time.sleep(max(0, paused_s + 1.1 * MAX_COMMAND_AGE_S - time.monotonic()))

        proxy.resume_forwarding()
        expect(page.get_by_text("Connection lost")).to_be_hidden()
        expect_standby(page, "1")
        page.keyboard.press("ArrowDown")
        expect_standby(page, "1.10")
        page.locator("#go").click()
        assert wait_for_addresses(console, 1) == ["/noon"]


def test_page_reconnects_as_operator_after_restart(open_page, tmp_path, console):
    show_text = format_three_cue_show(console.port)
    with run_show_with_operator_page(tmp_path, show_text) as url:
        page = open_page(url)
        expect_standby(page, "1")
    expect(page.get_by_text("Connection lost")).to_be_visible()
    with run_show_with_operator_page(tmp_path, show_text.replace("Dawn", "Sunrise"), port=URL(url).port):
        expect(page.locator("#label")).to_have_text("Sunrise")
        page.locator("#go").click()
        assert wait_for_addresses(console, 1) == ["/dawn"]


def test_markup_in_names_is_rendered_as_text(open_page, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    show_text = format_three_cue_show().replace("Dawn", markup).replace("Varnam", markup)
    with run_show_with_operator_page(tmp_path, show_text) as url:
        page = open_page(url)
        expect(page.locator("#label")).to_have_text(markup)
        expect(page.locator("h1")).to_have_text(markup)
        assert page.locator("img").count() == 0


def test_previews_distinguish_images_with_equal_file_names(open_page, tmp_path):
    for directory_name, width in (("a", 64), ("b", 96)):
        (tmp_path / directory_name).mkdir()
        Image.new("RGB", (width, 36), "teal").save(tmp_path / directory_name / "sky.png")
    show_text = (
        "cues:\n- {number: 1, do: {background: a/sky.png}}\n- {number: 2, do: {background: b/sky.png}}"
    )
    with run_show_with_operator_page(tmp_path, show_text) as url:
        page = open_page(url)
        expect(page.locator("#now")).to_contain_text("Black")
        page.locator("#go").click()
        expect(page.locator("#now img")).to_have_js_property("naturalWidth", 64)
        expect(page.locator("#next img")).to_have_js_property("naturalWidth", 96)
