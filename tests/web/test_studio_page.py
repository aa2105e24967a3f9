"""The studio in Chromium, with a video file as the camera."""

import shutil

import pytest
import yaml
from PIL import Image
from playwright.sync_api import expect

from stagefx.backgrounds.scenery.renderer import SceneryRequest, render_still
from stagefx.demo.synthetic.poses import REST, DanceStep
from stagefx.show.yaml.editor import set_yaml_value
from support.polling import wait_until
from support.synthetic_dancers import create_dancer, write_dance_video

BUILD_TIMEOUT_MS = 180_000
TEMPLATE_COMMENT = "# in order; only the cue on standby listens"


@pytest.fixture
def camera_source(tmp_path):
    """Return the path in `tmp_path` of the camera's video file, which each camera test writes."""
    return str(tmp_path / "camera.mp4")


@pytest.fixture
def page(open_page, studio_url):
    return open_page(studio_url)


@pytest.fixture
def configure_show(show_path):
    """Return a function that sets top-level keys of `show_path`, as an external editor would."""

    def set_sections(**sections):
        text = show_path.read_text("utf-8")
        for key, value in sections.items():
            text = set_yaml_value(text, (key,), value)
        show_path.write_text(text, "utf-8")

    return set_sections


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def navigate_to_page(page, title):
    page.get_by_role("navigation").get_by_role("link", name=title).click()


def fill_dialog(page, values_by_label):
    for label, value in values_by_label.items():
        control = page.get_by_role("dialog").get_by_label(label, exact=True).last
        if control.evaluate("element => element.tagName") == "SELECT":
            control.select_option(value)
        else:
            control.fill(value)


def save_dialog(page):
    click_button(page, "Save")
    expect(page.get_by_role("dialog")).to_be_hidden()


def read_show_data(show_path):
    return yaml.safe_load(show_path.read_text("utf-8"))


def test_pose_captured_from_camera_is_recognized_live(page, show_path, tmp_path):
    write_dance_video(tmp_path / "camera.mp4", [create_dancer(DanceStep("warrior", 0, 1))], fps=15)
    page.get_by_label("Name").fill("warrior")
    page.get_by_label("Countdown").fill("1")
    click_button(page, "Take five photos")
    expect(page.get_by_text("Recognised: warrior")).to_be_visible()
    click_button(page, "Camera off")
    expect(page.get_by_role("button", name="Turn the camera on")).to_be_visible()
    assert read_show_data(show_path)["poses"] == ["body.poses"]


def test_unusable_uploaded_example_is_flagged_and_removable(
    page, show_path, examples_directory, backgrounds_directory
):
    page.get_by_label("Name").fill("tree")
    image_paths = [*(examples_directory / "tree").iterdir(), backgrounds_directory / "sea.jpg"]
    page.get_by_label("Or drop photos").set_input_files(image_paths)
    expect(page.locator("li.has-warning")).to_contain_text("nobody is seen")
    click_button(page, "Remove sea.jpg from tree")
    expect(page.get_by_role("region", name="tree")).to_contain_text("5 examples")
    assert (show_path.parent / "removed/examples/body/tree/sea.jpg").is_file()


def test_background_set_is_built_rejected_and_reordered(page, show_path, tmp_path):
    image_path = tmp_path / "sunrise.jpg"
    Image.fromarray(render_still(SceneryRequest("temple", 1), (1920, 1080))).save(image_path)
    navigate_to_page(page, "Backgrounds")
    page.get_by_label("Drop photos of your dancing").set_input_files(image_path)
    expect(page.get_by_alt_text("sunrise.jpg")).to_be_visible()
    page.get_by_label("How many").fill("3")
    page.get_by_label("Leave the people in").check()
    click_button(page, "Build the set")
    cards = page.get_by_role("list", name="The set").get_by_role("listitem")
    expect(cards).to_have_count(3, timeout=BUILD_TIMEOUT_MS)
    cards.last.get_by_role("button", name="Reject").click()
    expect(cards).to_have_count(2)
    click_button(page, "Move sunrise later")
    expect(cards.last).to_contain_text("2. sunrise")
    assert read_show_data(show_path)["backgrounds"] == "backgrounds/"


def test_added_desk_receives_test_command(page, console):
    navigate_to_page(page, "Desks")
    click_button(page, "Add a desk")
    fill_dialog(page, {"Port": str(console.port)})
    save_dialog(page)
    click_button(page, "Test desk")
    fill_dialog(page, {"OSC address": "/test"})
    click_button(page, "Send it")
    assert wait_until(lambda: console.received_addresses) == ["/test"]
    expect(page.get_by_role("dialog")).to_contain_text("Sent.")
    click_button(page, "Close")


def test_dmx_output_form_saves_fixtures(page, show_path):
    navigate_to_page(page, "Desks")
    click_button(page, "Add a desk")
    fill_dialog(page, {"Type": "artnet", "Host": "127.0.0.1"})
    click_button(page, "Add a fixture")
    fill_dialog(page, {"Fixture": "spot", "Address": "9", "Channels": "rgb"})
    save_dialog(page)
    fixtures = read_show_data(show_path)["outputs"]["desk"]["fixtures"]
    assert fixtures == {"wash": {"address": 1}, "spot": {"address": 9, "channels": "rgb"}}


def test_cue_form_reports_invalid_value_then_saves_and_keeps_comments(
    open_page, studio_url, show_path, configure_show, poses_file, backgrounds_directory
):
    shutil.copy(backgrounds_directory / "sea.jpg", show_path.parent)
    configure_show(poses=str(poses_file), outputs={"desk": {"type": "osc", "port": "9"}})
    page = open_page(studio_url)
    navigate_to_page(page, "Cues")
    click_button(page, "Edit cue 1")
    fill_dialog(page, {"Pose": "warrior", "Hold": "soon"})
    click_button(page, "+ Background")
    click_button(page, "+ Desk")
    fill_dialog(page, {"Background": "sea.jpg", "OSC address": "/sunrise"})
    click_button(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text('"soon" is not a time')
    fill_dialog(page, {"Hold": "300ms"})
    save_dialog(page)
    cue = read_show_data(show_path)["cues"][0]
    assert cue["when"] == {"pose": "warrior", "hold": "300ms"}
    assert cue["do"] == [{"background": "sea.jpg"}, {"to": "desk", "osc": "/sunrise"}]
    assert TEMPLATE_COMMENT in show_path.read_text("utf-8")


def test_cue_form_preserves_shorthand_and_unlisted_keys(open_page, studio_url, show_path):
    cue_text = "cues:\n  - {number: 1, do: {effect: trails, performer: 1}, missed: wait, label: Dawn}\n"
    show_path.write_text(cue_text)
    page = open_page(studio_url)
    navigate_to_page(page, "Cues")
    click_button(page, "Edit cue 1")
    fill_dialog(page, {"Label": "Dusk"})
    save_dialog(page)
    assert show_path.read_text() == cue_text.replace("Dawn", "Dusk")


def test_cue_form_preserves_and_edits_video_steps(open_page, studio_url, show_path):
    cue_text = (
        "cues:\n  - number: 1\n    label: Dawn\n    do:\n"
        '      - {background: "#102040", level: 60%}\n'
        "      - {background_level: 30%}\n"
        "      - {mask: oval, area: [0.1, 0, 0.9, 1], invert: true}\n"
        '      - {title: "वर्णम्, #1\\nதில்லானா", colour: [255, 200, 60]}\n'
    )
    show_path.write_text(cue_text, "utf-8")
    page = open_page(studio_url)
    navigate_to_page(page, "Cues")
    click_button(page, "Edit cue 1")
    fill_dialog(page, {"Label": "Dusk"})
    save_dialog(page)
    assert show_path.read_text("utf-8") == cue_text.replace("Dawn", "Dusk")
    expect(page.get_by_text("Dusk", exact=True)).to_be_visible()
    click_button(page, "Edit cue 1")
    fill_dialog(page, {"Text": "Act 2: dusk, #2\nرقص", "Area": "0.2, 0, 0.8, 1"})
    save_dialog(page)
    *_, mask_step, title_step = read_show_data(show_path)["cues"][0]["do"]
    assert title_step["title"] == "Act 2: dusk, #2\nرقص"
    assert [float(edge) for edge in mask_step["area"]] == [0.2, 0, 0.8, 1]


def test_rehearsal_timeline_seeks_to_fired_cue(page, configure_show, poses_file, warrior_video):
    configure_show(
        poses=str(poses_file), cues=[{"number": "1", "when": {"pose": "warrior", "hold": "300ms"}}]
    )
    navigate_to_page(page, "Rehearse")
    page.get_by_label("Drop a video").set_input_files(warrior_video.path)
    click_button(page, "Rehearse warrior.mp4")
    page.get_by_role("button", name="cue 1 fired").click()
    expect(page.get_by_alt_text("The recording at this moment")).to_have_js_property("naturalWidth", 640)


def test_show_started_from_studio_fires_cue_on_pose(
    page, open_page, configure_show, poses_file, backgrounds_directory, console, tmp_path
):
    # The dancer enters the pose repeatedly, so that one entry follows the arming.
    steps = [DanceStep(REST, 0.3, 0.8), DanceStep("warrior", 0.3, 1)] * 8
    write_dance_video(tmp_path / "camera.mp4", [create_dancer(*steps)], fps=10)
    cue_steps = [{"background": str(backgrounds_directory / "sea.jpg")}, {"to": "desk", "osc": "/sunrise"}]
    configure_show(
        poses=str(poses_file),
        outputs={"desk": {"type": "osc", "port": str(console.port)}},
        cues=[{"number": "1", "when": {"pose": "warrior", "hold": "300ms"}, "do": cue_steps}],
    )
    navigate_to_page(page, "Run")
    page.get_by_label("Open the projector's window").uncheck()
    click_button(page, "Start the show")
    operator_page = open_page(page.get_by_role("link", name="Open the operator's page").get_attribute("href"))
    expect(operator_page.locator("#mode")).to_have_text("Disarmed")
    operator_page.locator("#arm").click()
    assert wait_until(lambda: console.received_addresses) == ["/sunrise"]
    expect(operator_page.locator("#now img")).to_be_visible()
    click_button(page, "Stop the show")
    expect(page.get_by_role("button", name="Start the show")).to_be_visible()


def test_packed_archive_is_downloadable(page):
    navigate_to_page(page, "Run")
    click_button(page, "Pack the show")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.path().read_bytes().startswith(b"PK")


def test_zone_is_drawn_by_mouse(page, show_path):
    navigate_to_page(page, "Stage")
    page.get_by_label("Zone's name").fill("<b>left</b>")
    click_button(page, "Draw a zone")
    box = page.locator(".overlay.drawing").bounding_box()
    page.mouse.move(box["x"] + 0.1 * box["width"], box["y"] + 0.6 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.4 * box["width"], box["y"] + 0.9 * box["height"])
    page.mouse.up()
    expect(page.locator(".area span")).to_have_text("<b>left</b>")
    assert read_show_data(show_path)["zones"]["<b>left</b>"] == pytest.approx([0.1, 0.6, 0.4, 0.9], abs=0.01)


def test_keyboard_edits_area_and_keystone_and_undo_reverts_latest_edit(page, show_path):
    navigate_to_page(page, "Stage")
    page.get_by_role("button", name="Draw the screen").press("Enter")
    expect(page.locator(".area.screen")).to_be_visible()
    with page.expect_response("**/do/edit?*"):
        page.get_by_role("button", name="Top left corner").press("ArrowRight")
    expect(page.get_by_role("button", name="Top left corner")).to_be_focused()
    assert read_show_data(show_path)["projector"]["keystone"][0] == [0.01, 0]
    with page.expect_response("**/do/undo?*"):
        click_button(page, "Undo")
    assert "projector" not in read_show_data(show_path)
    assert len(read_show_data(show_path)["vision"]["exclude"]) == 1


def test_test_card_opens_despite_errors_in_other_sections(xvfb, page, show_path):
    show_path.write_text("projector: {window: 320x180, preshow: absent.jpg}\ncues: [{lable: Dawn}]\n")
    navigate_to_page(page, "Stage")
    click_button(page, "Show a test card")
    click_button(page, "Hide the test card")
    expect(page.get_by_role("button", name="Show a test card")).to_be_visible()


def test_text_editor_saves_show_with_errors_and_lists_them(page, show_path):
    navigate_to_page(page, "Show file")
    page.get_by_label("The show file").fill("nmae: Tillana\n")
    click_button(page, "Save")
    expect(page.get_by_text("Line 1:")).to_contain_text("nmae")
    assert show_path.read_text() == "nmae: Tillana\n"


def test_external_change_is_displayed_and_not_overwritten(page, show_path):
    navigate_to_page(page, "Cues")
    click_button(page, "Edit cue 1")
    external_text = "name: Tillana\ncues: [{number: 1, label: Mine}]\n"
    show_path.write_text(external_text)
    expect(page.locator("h1")).to_have_text("Tillana")
    fill_dialog(page, {"Label": "Theirs"})
    click_button(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("was changed elsewhere")
    assert show_path.read_text() == external_text
