"""The report templates: escaping, self-containment and optional parts."""

from datetime import datetime

import pytest

from stagefx.reports.evaluation.cnn import render_comparisons
from stagefx.reports.html import REPORT_FILE, write_page
from stagefx.reports.performance.journal_parser import PerformanceEntry, PerformanceRecord
from stagefx.reports.performance.renderer import write_performance_report
from stagefx.storage.output_files import validate_output

MARKUP = '<script src="x">{{ 1 + 1 }}</script>'
ESCAPED_MARKUP = "&lt;script src=&#34;x&#34;&gt;{{ 1 + 1 }}&lt;/script&gt;"


def test_show_text_is_escaped_in_title_badge_tooltip_and_cell(tmp_path):
    entry = PerformanceEntry("20:00:00.0", 1.0, "missed", name=MARKUP, detail=MARKUP)
    record = PerformanceRecord(MARKUP, datetime(2026, 1, 1, 20), 5.0, [entry])
    write_performance_report(path := tmp_path / "report.html", record)
    page = path.read_text("utf-8")
    assert "<script" not in page
    assert page.count(ESCAPED_MARKUP) == 6


def test_page_embeds_style_sheet_and_forbids_external_resources(tmp_path):
    write_page(path := tmp_path / "report.html", "Title")
    page = path.read_text("utf-8")
    assert ".headline > *" in page
    assert "default-src 'none'" in page
    assert "<link" not in page


def test_page_is_recognized_as_replaceable_report(tmp_path):
    write_page(path := tmp_path / "report.html", "First")
    validate_output(path, REPORT_FILE, [])
    write_page(path, "Second")
    assert "<h1>Second</h1>" in path.read_text("utf-8")


def test_title_that_is_not_valid_unicode_is_written_with_replacement(tmp_path):
    write_page(path := tmp_path / "report.html", "caf\udce9")
    assert "<h1>caf?</h1>" in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("accuracy_by_person_count", "expected_plot_count"), [({}, 1), ({1: 0.5, 2: 0.7}, 2)]
)
def test_comparison_section_omits_empty_learning_curve(accuracy_by_person_count, expected_plot_count):
    section = render_comparisons({"CNN": 0.9}, accuracy_by_person_count)
    assert section.count('<img src="data:image/svg+xml') == expected_plot_count
