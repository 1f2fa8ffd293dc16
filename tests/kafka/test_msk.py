import pytest
from aws_msk_iam_sasl_signer import MSKAuthTokenProvider

from a2ing.errors import Unavailable
from a2ing.kafka.clients import Clients
from a2ing.kafka.msk import IamSignIn
from a2ing.settings import Settings


def test_a_token_is_shared_for_a_minute_and_its_expiry_is_in_seconds(monkeypatch):
    tokens, now = iter([("first", 900_000), ("second", 961_000)]), [0]
    monkeypatch.setattr(MSKAuthTokenProvider, "generate_auth_token", lambda _: next(tokens))
    monkeypatch.setattr("a2ing.kafka.msk.time.monotonic", lambda: now[0])
    properties = IamSignIn("eu-west-1").properties()
    assert (properties["security.protocol"], properties["sasl.mechanism"]) == (
        "SASL_SSL",
        "OAUTHBEARER",
    )
    assert properties["oauth_cb"]("") == ("first", 900)
    now[0] = 61
    assert properties["oauth_cb"]("") == ("second", 961)


def test_missing_credentials_are_named_and_can_be_waited_for(monkeypatch):
    monkeypatch.setattr("botocore.session.Session.get_credentials", lambda _: None)
    with pytest.raises(Unavailable, match=r"found no credentials.*IAM role"):
        Clients(Settings(msk_iam_region="eu-west-1")).producer()
