from urllib.parse import urlsplit

import pytest

from a2ing.console.access import Access, Refused
from a2ing.errors import UserError
from tests.support.console import TOKEN


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7", "console.example"])
def test_an_address_beyond_loopback_needs_a_token(host):
    with pytest.raises(UserError, match="A2ING_CONSOLE_TOKEN"):
        Access(host)
    assert TOKEN not in repr(Access(host, token=TOKEN))


@pytest.mark.parametrize("token", ["", "short", "sixteen characters with spaces"])
def test_a_weak_token_is_refused(token):
    with pytest.raises(UserError, match="at least 16"):
        Access(token=token)


@pytest.mark.parametrize(
    "host", ["*", "https://a.example", "a.example; script-src *", "a.example/x"]
)
def test_an_image_host_that_could_widen_the_policy_is_refused(host):
    with pytest.raises(UserError, match="is not a host"):
        Access(image_hosts=(host,))


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9000", "127.0.0.1:8080", "[::1]:8080"])
def test_loopback_names_are_served_on_any_forwarded_port(host):
    assert Access().check_host({"HTTP_HOST": host}) is None


@pytest.mark.parametrize(
    "host", ["", "rebound.example:8080", "localhost.example", "127.0.0.1.example"]
)
def test_other_names_are_served_only_with_a_token(host):
    with pytest.raises(Refused):
        Access().check_host({"HTTP_HOST": host})
    Access(token=TOKEN).check_host({"HTTP_HOST": host})


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://img.example/a.png", True),
        ("https://IMG.example:443/a.png", True),
        ("https://a.b.cdn.example/a.png", True),
        ("http://files.example:8443/a.png", True),
        ("https://img.example:8443/a.png", False),
        ("https://files.example/a.png", False),
        ("https://notcdn.example/a.png", False),
        ("https://img.example.other.example/a.png", False),
        ("https://img.example@other.example/a.png", False),
    ],
)
def test_an_image_loads_only_from_an_allowed_host_and_port(url, allowed):
    access = Access(image_hosts=("img.example", "*.cdn.example", "files.example:8443"))
    assert access.allows_image(urlsplit(url)) is allowed


@pytest.mark.parametrize(
    "setting", [{"user_header": "X_User"}, {"user_header": ""}, {"sign_out_url": "javascript:1"}]
)
def test_a_sign_in_setting_that_cannot_work_is_refused(setting):
    with pytest.raises(UserError, match="A2ING_CONSOLE_"):
        Access(**setting)


def test_a_header_names_the_person_only_if_it_is_configured():
    environ = {"HTTP_X_USER": "ada"}
    assert (Access().person(environ), Access(user_header="x-user").person(environ)) == (None, "ada")
