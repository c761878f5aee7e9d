"""How an agent's tools and mounts have changed, in sentences for a reviewer."""

from typing import Any

from codeact_app.models.capabilities import Capabilities


def describe_changes(before: Capabilities, after: Capabilities) -> list[str]:
    sentences = []
    for section, noun in (("tools", "Tool"), ("mounts", "Mount")):
        old, new = getattr(before, section), getattr(after, section)
        for name in sorted(old.keys() | new.keys()):
            if name not in new:
                sentences.append(f"{noun} {name} was removed.")
            elif name not in old:
                sentences.append(f"{noun} {name} was added.")
            else:
                changed = {key: value for key, value in new[name] if getattr(old[name], key) != value}
                sentences += [f"{noun} {name} {_now(noun, *item)}." for item in changed.items()]
    return sentences


def _now(noun: str, key: str, value: Any) -> str:
    match key:
        case "mode":
            return f"is now {value}"
        case "read_only":
            return "is now read-only" if value else "is no longer read-only"
        case "asks":
            return "now asks at each call" if value else "no longer asks at each call"
        case "repeatable":
            return "may now be repeated freely" if value else "may no longer be repeated freely"
        case "write_bytes_limit":
            return "now has no write limit" if value is None else f"now has a write limit of {value:,} bytes"
    return "now shows another folder" if noun == "Mount" else "has a new definition or destination"
