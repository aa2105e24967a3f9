"""Converting PyYAML's syntax errors to a line number and a message that names the likely cause."""

import re
from collections.abc import Sequence

import yaml

_MAX_SEARCHED_LINE_LENGTH = 500


def describe_syntax_error(error: yaml.MarkedYAMLError, lines: Sequence[str]) -> tuple[int, str]:
    """Return the line number, from 1, and the message for `error` in the text that consists of `lines`."""
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    error_line, context_line = (min(mark.line + 1, len(lines)) for mark in (marks[0], marks[-1]))
    problem, context = str(error.problem), str(error.context)
    if re.match(r"[ -]*\t", lines[error_line - 1]):
        return error_line, "this line is indented with a tab; use spaces"
    for line_number in (error_line - 1 or 1, error_line):
        if re.match(r" *[\u2013\u2014\u2022] ", lines[line_number - 1]):
            return line_number, "this starts with a word processor's dash or bullet; type a plain -"
    if "quoted scalar" in context:
        if "escape" in problem or "hexdecimal" in problem:
            return error_line, "a backslash is special in double quotes; use single quotes, or / in a path"
        return context_line, "a quote opens here and never closes"
    if "flow" in context:
        for line_number in range(max(1, context_line - 1), error_line + 1):
            line = lines[line_number - 1][:_MAX_SEARCHED_LINE_LENGTH]
            if comment := re.search(r"[:,\[] (#\w+)\b[^#]*[]}]", line):
                return line_number, f'# starts a comment, hiding the bracket; add quotes: "{comment[1]}"'
        return context_line, "a bracket that opens here is not closed, or a comma is missing inside it"
    if "simple key" in context:
        return context_line, "this is not `key: value`; check the colon and the space after it"
    if "mapping values" in problem:
        return error_line, "check the indentation here and the colon above; text with `: ` in it needs quotes"
    if "block" in context:
        return error_line, (
            f"this does not line up with the block from line {context_line}; check indents and quotes"
        )
    return error_line, f"this is not valid YAML ({problem}); text that starts with a symbol needs quotes"
