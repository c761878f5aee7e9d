import pytest

from codeact_app.tools.addresses import is_allowed
from codeact_app.tools.origins import checked_domain, origin_of

PRIVATE = """
127.0.0.1 127.8.9.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 100.64.0.1 169.254.169.254 168.63.129.16 224.0.0.1
:: ::1 fe80::1 fe80::1%eth0 fec0::1 fd00:ec2::254 ff02::1
::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a9fe:a9fe 2002:7f00:1::
"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_addresses_that_are_not_public_are_refused(address):
    assert not is_allowed("api.example.com", address, [])


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_public_addresses_are_allowed(address):
    assert is_allowed("api.example.com", address, [])


@pytest.mark.parametrize(
    ("entry", "allowed"),
    {
        "10.1.2.3": True,
        "10.0.0.0/8": True,
        "ERP.corp.example": True,
        "*.corp.example": True,
        "10.1.2.4": False,
        "corp.example": False,
        "fd00::/8": False,
    }.items(),
)
def test_the_setting_lists_names_addresses_and_networks(entry, allowed):
    assert is_allowed("erp.corp.example", "10.1.2.3", [entry]) is allowed


@pytest.mark.parametrize(
    ("domain", "url", "covered"),
    [
        ("Example.com", "https://EXAMPLE.com./a", True),
        ("example.com", "http://example.com/", False),
        ("example.com", "https://example.com:8443/", False),
        ("example.com", "https://www.example.com/", False),
        ("example.com", "https://example.com.other.example/", False),
        ("*.example.com", "https://a.b.example.com/", True),
        ("*.example.com", "https://badexample.com/", False),
        ("http://example.com", "https://example.com/", True),
        ("bücher.example", "https://xn--bcher-kva.example/", True),
    ],
)
def test_a_domain_covers_only_its_own_origin(domain, url, covered):
    assert checked_domain(domain).covers(origin_of(url)) is covered
