import json
import random

import pytest

from codeact_app.monty.schema import json_text, sizes

ENCODERS = [json.JSONEncoder(), json.JSONEncoder(sort_keys=True, separators=(",", ":"))]


def any_json(chance, room):
    kind = chance.choice(["text", "list", "dict"]) if room > 1 else "small"
    count = min(chance.choice([0, 1, 3, 700, 3000]), room)
    if kind == "list":
        return [any_json(chance, room // count) for _ in range(count)]
    if kind == "dict":
        return {f"{chance.random()}é": any_json(chance, room // count) for _ in range(count)}
    if kind == "text":
        return 'a"\\😀\n' * chance.randrange(10 * room)
    return chance.choice([None, True, 7, 1 << 20_000 >> 19_000, 0.1, "字", [], {}])


@pytest.mark.parametrize("seed", range(25))
def test_the_pieces_make_the_same_text_as_the_encoder(seed):
    value = [any_json(random.Random(seed), 6000), 1]
    for encoder in ENCODERS:
        assert "".join(json_text.pieces(value, encoder)) == encoder.encode(value)


@pytest.mark.parametrize(
    "value",
    [[0.5] * 50_000, [[0.5] * 5000] * 10, {"k" * 300_000: "x" * 300_000}, ["x" * 300_000, *range(50_000)]],
    ids=["flat", "nested", "text", "mixed"],
)
def test_pieces_are_small_but_not_many(value):
    lengths = list(map(len, json_text.pieces(value, ENCODERS[0])))
    assert max(lengths) <= sizes.SMALL_BYTES
    assert len(lengths) < 500
