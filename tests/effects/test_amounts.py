from decimal import Decimal

import pytest
from pydantic import BaseModel

from codeact_app.effects import amounts, ledger


class Line(BaseModel):
    sku: str
    price: Decimal
    parts: list["Line"] = []


class Order(BaseModel):
    lines: list[Line] | None
    fees: dict[str, Decimal] = {}


SCHEMA = Order.model_json_schema()


def order(price, sku="10.50"):
    line = {"sku": sku, "price": price}
    return {"lines": [line | {"parts": [line]}], "fees": {"post": price}}


@pytest.mark.parametrize("spelling", ["10.5", "10.500", 10.5])
def test_a_nested_amount_is_the_same_call_however_it_is_spelt(spelling):
    assert ledger.fingerprint("pay", order(spelling), SCHEMA) == ledger.fingerprint(
        "pay", order("10.50"), SCHEMA
    )


def test_nested_text_that_looks_like_a_number_stays_text():
    assert ledger.fingerprint("pay", order("1", "10.5"), SCHEMA) != ledger.fingerprint(
        "pay", order("1"), SCHEMA
    )


def test_a_policy_gets_nested_amounts_as_decimals():
    assert amounts.exact(order("10.50"), SCHEMA) == order(Decimal("10.50"))
