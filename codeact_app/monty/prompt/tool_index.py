"""Tools on demand: past a budget, the model gets an index of them, and looks up the ones that it needs."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from agent_framework import FunctionTool

from codeact_app.monty.prompt.descriptions import DescriptionFormat, describe_tool
from codeact_app.monty.schema.caching import per_tool

LOOK_UP = "find_tools"
_LOOK_UP_DESCRIPTION = (
    "Look up tools that scripts can call. Returns the parameters and return type of the best matches, and "
    "the names of more. It runs nothing, and needs nobody's approval."
)
_LOOK_UP_SCHEMA = {
    "type": "object",
    "properties": {"query": {"type": "string", "description": "Names of tools, or a few keywords."}},
    "required": ["query"],
}

_DESCRIPTION_BYTES = 20_000  # Room for the built-in tools, and about as much again.
_INDEX_BYTES = 6_000
_ANSWER_BYTES = 12_000
_MATCHES_DESCRIBED = 5
_MATCHES_NAMED = 40
_QUERY_CHARS = 1000
_NAME_WEIGHT = 3  # A word in a tool's name counts this many times one in its description.


def is_needed(tools: Sequence[FunctionTool], format: DescriptionFormat) -> bool:
    return len(_within((describe_tool(tool, format) for tool in tools), _DESCRIPTION_BYTES)) < len(tools)


def index(tools: Sequence[FunctionTool]) -> str:
    """As much as fits: each tool's purpose, or its name, or only how the names begin."""
    how = (
        f"There are {len(tools):,} tools. Call the function `{LOOK_UP}` (not from a script) to get a tool's "
        "parameters and return type before you use it."
    )
    for entries, separator in ((map(_one_line, tools), "\n"), ((tool.name for tool in tools), ", ")):
        if len(listed := _within(entries, _INDEX_BYTES)) == len(tools):
            return f"{how}\n{separator.join(listed)}"
    beginnings = Counter(re.split(r"(?<=.)[_.\-A-Z]", tool.name, maxsplit=1)[0] for tool in tools)
    listed = _within((f"{start} ({count})" for start, count in beginnings.most_common()), _INDEX_BYTES)
    more = ", and others" if len(listed) < len(beginnings) else ""
    return f"{how} Their names begin with: {', '.join(listed)}{more}."


def look_up_tool(find: Callable[[str], str]) -> FunctionTool:
    return FunctionTool(
        name=LOOK_UP, description=_LOOK_UP_DESCRIPTION, func=find, input_model=_LOOK_UP_SCHEMA
    )


def look_up(tools: Sequence[FunctionTool], query: str, format: DescriptionFormat) -> str:
    query = query[:_QUERY_CHARS]
    names = {name.strip(".") for name in re.findall(r"[\w.\-]+", query)}
    named = [tool for tool in tools if tool.name in names]
    matches = list(dict.fromkeys([*named, *_ranked(tools, query)]))
    if not matches:
        return "No tool matches. Try other keywords, or a part of a name from the index."
    wanted = named if len(named) == len(names) else matches[: max(len(named), _MATCHES_DESCRIBED)]
    texts = [describe_tool(tool, format) for tool in wanted]
    described = _within(texts, _ANSWER_BYTES) or texts[:1]
    others = matches[len(described) :]
    if not others:
        return "\n".join(described)
    listed = ", ".join(tool.name for tool in others[:_MATCHES_NAMED])
    return "\n".join([*described, f"\n{len(others):,} more match, the best first: {listed}"])


def _ranked(tools: Sequence[FunctionTool], query: str) -> list[FunctionTool]:
    """A rare word counts for more than a common one. Of equals, the shortest name is the closest."""
    asked = set(_words(query))
    hits = {tool: found for tool in tools if (found := asked & _weights(tool).keys())}
    frequency = Counter(word for found in hits.values() for word in found)

    def score(tool: FunctionTool) -> float:
        return sum(_weights(tool)[word] * math.log(1 + len(tools) / frequency[word]) for word in hits[tool])

    return sorted(hits, key=lambda tool: (-round(score(tool), 6), len(tool.name)))


@per_tool
def _weights(tool: FunctionTool) -> dict[str, int]:
    return dict.fromkeys(_words(tool.description), 1) | dict.fromkeys(_words(tool.name), _NAME_WEIGHT)


def _words(text: str) -> Iterator[str]:
    """Names are split at capitals and underscores, and Chinese and Japanese into characters."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?=[\u3040-\u9fff])|(?<=[\u3040-\u9fff])", " ", text)
    return (word.removesuffix("s") for word in re.findall(r"[^\W_]+", spaced.casefold()))


def _one_line(tool: FunctionTool) -> str:
    purpose = re.split(r"(?<=\.)\s|\n", tool.description.strip(), maxsplit=1)[0]
    return f"- `{tool.name}`: {purpose:.100}".removesuffix(": ")


def _within(texts: Iterable[str], budget: int) -> list[str]:
    """The first ones, as many as fit in so many bytes."""
    kept = []
    for text in texts:
        budget -= len(text.encode(errors="replace")) + len(", ")
        if budget < 0:
            break
        kept.append(text)
    return kept
