"""Tags for the run page and its cards."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

from django import template
from django.template.defaultfilters import pluralize
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from codeact_app.models.fields import storable
from codeact_app.models.subjects import PlannedCall
from dashboard.rendering import highlight, visible
from dashboard.rendering.code import source_lines, unix_newlines
from dashboard.timeline import binary, blocks, effects, outcomes, values
from dashboard.timeline.blocks import Data, Script
from dashboard.timeline.cards import Card, cards_for, edits_made
from dashboard.web.downloads import IMAGE_TYPES

_FENCE = re.compile(r"^```(\w*)\n((?:(?!```).*\n)*+)```$", re.MULTILINE)
_DETAILED_BINARIES = 10
_AUTHORITIES = {
    "person": "{}",
    "script": "{}, who approved the script",
    "rule": "the rule {}",
    "policy": "the policy {}",
    "grant": "{}, in advance",
    "routine": "{}, who approved the routine",
    "allowance": "{}, in advance",
    "agent": "nobody: the agent does not ask",
    "expiry": "nobody: the request expired",
}

register = template.Library()

register.filter("as_json", values.as_json)
register.filter("unix_newlines", unix_newlines)
register.filter(edits_made)
register.simple_tag(outcomes.progress_of)
register.filter(outcomes.shown_calls)


@register.simple_block_tag
def part(content: SafeString, *id_parts: Any, css: str = "") -> SafeString:
    """A piece of a live page, which static/js/patch.js replaces only when its content has changed."""
    html = SafeString(storable(content).strip())
    if not html:
        return html
    element_id, version = "-".join(map(str, id_parts)), zlib.crc32(html.encode())
    return format_html('<div id="{}" class="{}" data-version="{}">{}</div>', element_id, css, version, html)


@register.simple_tag(takes_context=True)
def cards_of(context: template.Context, script: Script) -> list[Card]:
    return cards_for(context["user"], context["run"], script, script.shown_approvals)


@register.inclusion_tag("approvals/effects.html")
def effect_summary(summary: Data, capabilities: Data | None, anchor: str, new_tools: Any = ()) -> Data:
    groups = effects.grouped(summary, capabilities or {}, new_tools)
    return {
        "groups": groups,
        "unknowns": summary["unknowns"],
        "earlier": summary.get("earlier"),
        "anchor": anchor,
    }


@register.filter
def authority(effect: Data) -> str:
    return _AUTHORITIES.get(effect["authorised_via"], "the server").format(effect["authorised_by"])


@register.filter
def tools_of(calls: Iterable[PlannedCall]) -> str:
    return ", ".join(dict.fromkeys(call.tool for call in calls))


@register.filter
def losses(files: list[Data]) -> list[tuple[str, int]]:
    """How many of a plan's changes to files are deletes, and how many are moves."""
    return list(Counter(file["effect"] for file in files if file["effect"] != "write").items())


@register.filter
def in_a_line(script: Script) -> str:
    """Such as "12 lines; calls refund; writes /output/a.csv"."""
    lines = line_count(script.code)
    groups = effects.grouped(script.summary, {}, []) if script.summary else {}
    named = (
        f"{heading.lower()} {', '.join(each.name for each in group)}" for heading, group in groups.items()
    )
    return clip("; ".join([f"{lines:,} line{pluralize(lines)}", *named]), 200)


@register.filter
def in_brief(arguments: Data | None) -> str:
    written = (f"{each.name}={binary.described(each.one_line)[0]}" for each in values.listed(arguments or {}))
    return clip(", ".join(written), 200)


@register.inclusion_tag("run/json_value.html")
def json_value(stored: str, limit: int | None = None) -> Data:
    """JSON in which bytes are described. Base64 tells a reviewer nothing, but stays within reach."""
    text, binaries = binary.described(stored)
    return {
        "text": clip(text, limit) if limit else text,
        "binaries": binaries[:_DETAILED_BINARIES],
        "stored": stored,
    }


@register.filter
def with_code(text: str) -> SafeString:
    """A sentence of our own, in which `backticks` mark code."""
    return SafeString(re.sub("`([^`]+)`", r"<code>\1</code>", visible(text)))


@register.filter
def as_typed(prompt: str) -> SafeString:
    """A prompt is not Markdown, in which 7*(3*2) would lose its stars. Its fenced code is folded,
    so that nobody takes it for the script that will run."""
    pieces = _FENCE.split(prompt)
    html = [str(escape(pieces[0].rstrip()))]
    for language, code, text in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        lines = line_count(code)
        fold = "<details><summary>{} line{} of code</summary>{}</details>{}"
        html.append(format_html(fold, lines, pluralize(lines), highlight(code, language), text.strip()))
    return SafeString("".join(html))


@register.filter
def line_count(code: str) -> int:
    return len(source_lines(code))


@register.filter
def clip(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


@register.filter
def is_image(file: Data) -> bool:
    return file["kind"] in ("written", "uploaded") and names_image(file["path"])


@register.filter
def names_image(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in IMAGE_TYPES


@register.filter
def pairs(mapping: Data) -> list[tuple[str, Any]]:
    """A template's `mapping.items` would find a tool that is named "items"."""
    return list(mapping.items())


@register.filter
def only(item: Any) -> list[Any]:
    return [item]


@register.simple_tag
def output_limit() -> int:
    return blocks.SHOWN_OUTPUT_CHARS


@register.filter
def arguments(given: Data | None) -> list[values.Argument]:
    return values.listed(given or {})
