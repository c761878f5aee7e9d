"""Monty has only fixed offsets. A moment in a zone has the offset that is right for it, and `_zones` knows
which zone that offset came from, so that the rewritten script can look it up again after arithmetic."""

from datetime import datetime, timedelta, timezone
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host

_UTC = timezone.utc
_by_key: dict[str, Any] = {}
_zones: dict[int, Any] = {}  # By the `id` of an offset, which its zone keeps alive.


class ZoneInfoNotFoundError(KeyError): ...


class ZoneInfo:
    key: str
    _offsets: dict[Any, timezone]
    _days: dict[Any, Any]

    def __new__(cls, key: str) -> Any:
        if key not in _by_key:
            zone = _by_key[key] = object.__new__(cls)
            zone.key, zone._offsets, zone._days = key, {}, {}
        return _by_key[key]

    def __init__(self, key: str) -> None:
        if not self._offsets and not host("zone_exists", key):
            raise ZoneInfoNotFoundError(f"No time zone found with key {key}")

    def _offset(self, moment: datetime, is_utc: bool) -> timezone:
        """For a time on the zone's own clocks, or in UTC. On most days one answer serves all day."""
        moment = moment.replace(tzinfo=None)
        if (found := self._days.get((moment.date(), is_utc))) is None:
            found, all_day = host("zone_offset", self.key, moment, is_utc)
            if all_day:
                self._days[moment.date(), is_utc] = found
        if found not in self._offsets:
            self._offsets[found] = timezone(timedelta(seconds=found[0]), found[1])
            _zones[id(self._offsets[found])] = self
        return self._offsets[found]

    def utcoffset(self, moment: datetime) -> Any:
        return _placed(moment, self).utcoffset()

    def tzname(self, moment: datetime) -> Any:
        return _placed(moment, self).tzname()

    def __str__(self) -> str:
        return self.key

    def __repr__(self) -> str:
        return f"zoneinfo.ZoneInfo(key={self.key!r})"


def _zone_of(offset: Any) -> Any:
    return _zones.get(id(offset), offset)


def _is_zoned(value: Any) -> bool:
    return isinstance(value, datetime) and id(value.tzinfo) in _zones


def _placed(moment: Any, zone: Any = None) -> Any:
    """The same time of day, with the offset that its zone has then."""
    if isinstance(moment, datetime) and (zone := zone or _zones.get(id(moment.tzinfo))):
        return moment.replace(tzinfo=zone._offset(moment, False))
    return moment


def _taking_zones(function: Any, converts: bool) -> Any:
    """`converts` if the function shows an instant in the zone, rather than attach it to a time of day."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        zones = [each for each in [*arguments, *keywords.values()] if isinstance(each, ZoneInfo)]
        result = function(
            *[_UTC if isinstance(each, ZoneInfo) else each for each in arguments],
            **{name: _UTC if isinstance(each, ZoneInfo) else each for name, each in keywords.items()},
        )
        if converts:
            return result.astimezone(zones[0]._offset(result, True)) if zones else result
        return _placed(result, *zones)

    return call


def _add(left: Any, right: Any) -> Any:
    return _placed(left + right)


def _subtract(left: Any, right: Any) -> Any:
    if isinstance(left, datetime) and isinstance(right, datetime):
        zone = _zones.get(id(left.tzinfo))
        if zone and zone is _zones.get(id(right.tzinfo)):  # Python goes by the clock on the wall.
            return left.replace(tzinfo=None) - right.replace(tzinfo=None)
    return _placed(left - right)
