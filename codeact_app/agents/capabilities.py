"""What a script can reach: the agent's tools and mounts, in the form that an approval records."""

from typing import Any

Capabilities = dict[str, dict[str, dict[str, Any]]]


def mount_of(path: str, capabilities: Capabilities) -> str | None:
    """The sandbox path of the mount that holds a path."""
    holders = (mount for mount in capabilities["mounts"] if f"{path}/".startswith(f"{mount}/"))
    return max(holders, key=len, default=None)


def shared_mounts(capabilities: Capabilities) -> set[str]:
    return {path for path, mount in capabilities["mounts"].items() if mount["shared"]}


def lasting_mounts(capabilities: Capabilities) -> set[str]:
    """The shared mounts in which a write changes the host's files."""
    mounts = capabilities["mounts"]
    return {path for path in shared_mounts(capabilities) if mounts[path]["mode"] == "read-write"}


def describe_changes(before: Capabilities, after: Capabilities) -> list[str]:
    sentences = []
    for section, noun in (("tools", "Tool"), ("mounts", "Mount")):
        old, new = before[section], after[section]
        for name in sorted(old.keys() | new.keys()):
            if name not in new:
                sentences.append(f"{noun} {name} was removed.")
            elif name not in old:
                sentences.append(f"{noun} {name} was added.")
            else:
                changed = {key: value for key, value in new[name].items() if old[name].get(key) != value}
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
        case "write_bytes_limit":
            return "now has no write limit" if value is None else f"now has a write limit of {value:,} bytes"
    return "now shows another folder" if noun == "Mount" else "has a new definition or destination"
