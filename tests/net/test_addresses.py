import pytest

from tools_app.net import outbound
from tools_app.net.addresses import is_local, is_public


@pytest.mark.parametrize(
    "address",
    [
        *("0.0.0.0", "127.0.0.1", "127.255.0.9", "10.1.2.3", "172.16.0.1"),
        *("192.168.1.1", "169.254.169.254", "100.100.100.200", "198.18.0.1", "192.0.0.192"),
        *("192.88.99.1", "168.63.129.16", "224.0.0.1", "240.0.0.1", "255.255.255.255"),
        *("::", "::1", "fe80::1", "fe80::1%eth0", "fec0::1"),
        *("fd00:ec2::254", "ff02::1", "::ffff:127.0.0.1", "::ffff:8.8.8.8", "::127.0.0.1"),
        *("64:ff9b::7f00:1", "2002:7f00:1::1", "2001::1", "2001:db8::1"),
    ],
)
def test_an_address_that_is_not_on_the_open_internet_is_refused(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["8.8.8.8", "172.32.0.1", "100.128.0.1", "2606:4700:4700::1111"])
def test_a_public_address_passes(address):
    assert is_public(address)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
async def test_the_guard_stands_before_the_connection_even_when_the_host_has_one_open(service, host):
    async def fetch(url, may_reach_private):
        options = {"headers": {}, "seconds": 5, "max_bytes": 1000, "may_reach_private": may_reach_private}
        async with outbound.request("GET", url, **options) as download:
            return await download.read()

    await fetch(service.url, True)
    with pytest.raises(outbound.NetworkFailure) as caught:
        await fetch(f"http://{host}:{service.server_port}", False)
    await outbound.shut_down()

    assert "private address" in caught.value.message
    assert len(service.asked) == 1


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        *(
            (host, True)
            for host in ("localhost", "[::1]", "10.0.0.5", "gpu-box", "mac.local", "host.docker.internal")
        ),
        *(
            (host, False)
            for host in ("api.openai.com", "8.8.8.8", "localhost.example.test", "[2606:4700::1111]")
        ),
    ],
)
def test_a_local_server_is_told_by_its_url(host, expected):
    assert is_local(f"http://{host}:8000/v1") == expected
