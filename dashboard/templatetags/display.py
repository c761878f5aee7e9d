"""States, times and amounts, written the same way on every page."""

from datetime import datetime
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import capfirst

from codeact_app.models import Routine
from codeact_app.routines import schedules

register = template.Library()

_TONES = {
    "ok": ("completed", "succeeded", "approved", "done"),
    "info": ("running", "executing"),
    "warn": ("waiting", "pending", "paused", "unknown"),
    "danger": ("failed", "rejected", "interrupted"),
}
_LABELS = {
    "pending": "Waiting",
    "executing": "Running",
    "invalid": "Failed the check",
    "superseded": "Issued again",
}


@register.simple_tag
def status(value: str) -> SafeString:
    """The badge for the status of a run, an execution or an approval."""
    tone = next((tone for tone, values in _TONES.items() if value in values), "")
    label = _LABELS.get(value, value.capitalize())
    return format_html('<span class="badge status {}">{}</span>', tone, label)


@register.simple_tag
def scripted() -> SafeString:
    return SafeString('<span class="badge">Scripted, not a model</span>')


@register.filter
def ago(moment: datetime | str) -> SafeString:
    """The browser keeps this current, as "5 min ago" or "in 6 days"."""
    return _time(moment, "relative")


@register.filter
def when(moment: datetime | str) -> SafeString:
    """The browser shows this date and time in the reader's zone."""
    return _time(moment, "absolute")


def _time(moment: datetime | str, form: str) -> SafeString:
    local = timezone.localtime(datetime.fromisoformat(moment) if isinstance(moment, str) else moment)
    stamp, text = local.isoformat(timespec="seconds"), f"{local:%Y-%m-%d %H:%M %Z}"
    return format_html('<time datetime="{}" data-time="{}">{}</time>', stamp, form, text)


@register.filter
def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    return (
        f"{days} d {hours} h" if days else f"{hours} h {minutes} min" if hours else f"{minutes} min {rest} s"
    )


@register.filter
def schedule_in_words(schedule: str) -> str:
    return schedules.in_words(Routine(schedule=schedule))


@register.filter
def cost(amount: float) -> str:
    """In the currency of the connection's prices."""
    return f"{amount:.4f}" if 0 < amount < 1 else f"{amount:,.2f}"


@register.filter
def labelled(cells: list[str], headers: list[dict[str, Any]]) -> SafeString:
    """The cells that Django's admin drew, each with its heading, for phones, where a row is a small card."""
    openings = (format_html('<td data-label="{}"', capfirst(header["text"])) for header in headers)
    return SafeString("".join(cell.replace("<td", new, 1) for cell, new in zip(cells, openings, strict=True)))
