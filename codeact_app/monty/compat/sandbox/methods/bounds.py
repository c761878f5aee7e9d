"""Where ranges and matches start and end."""

import re
from typing import Any

from codeact_app.monty.compat.sandbox.attributes import attribute_of, method_of
from codeact_app.monty.compat.sandbox.bridge import replaces_montys
from codeact_app.monty.compat.sandbox.group_numbers import GROUP_NUMBERS


def _span(match: Any, group: Any = 0) -> Any:
    return match.span(GROUP_NUMBERS.get((len(match.groups()), *match.groupdict()), {}).get(group, group))


def _bound(numbers: range, position: int) -> int:
    return int([*repr(numbers)[6:-1].split(","), "1"][position])


def _start(owner: Any) -> Any:
    return _bound(owner, 0) if isinstance(owner, range) else lambda group=0: _span(owner, group)[0]


start = replaces_montys(attribute_of(range, re.Match)(_start))
stop = replaces_montys(attribute_of(range)(lambda numbers: _bound(numbers, 1)))
step = replaces_montys(attribute_of(range)(lambda numbers: _bound(numbers, 2)))
end = replaces_montys(method_of(re.Match)(lambda match, group=0: _span(match, group)[1]))
span = replaces_montys(method_of(re.Match)(_span))
