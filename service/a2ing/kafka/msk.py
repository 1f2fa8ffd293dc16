"""Signing in to Amazon MSK with IAM: the client's token is a signed URL."""

import time
from typing import Any

from a2ing.errors import Unavailable, UserError

# A worker has several clients and replaces them after a failure, and each token may cost a call
# to AWS for credentials. A token lasts 15 minutes, but not past its credentials.
_REUSE_SECONDS = 60


class IamSignIn:
    def __init__(self, region: str) -> None:
        try:
            from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
        except ModuleNotFoundError:
            raise UserError(
                "A2ING_MSK_IAM_REGION needs a2ing's `msk` extra; in a clone: pip install '.[msk]'"
            ) from None
        self._generate = MSKAuthTokenProvider.generate_auth_token
        self._region = region
        self._token = ("", 0.0)
        self._signed_at = float("-inf")

    def properties(self) -> dict[str, Any]:
        self.token()  # fails here with its cause, where the client would only time out
        return {
            "security.protocol": "SASL_SSL",
            "sasl.mechanism": "OAUTHBEARER",
            "oauth_cb": lambda _: self.token(),
        }

    def token(self) -> tuple[str, float]:
        """With the time at which it expires."""
        if time.monotonic() - self._signed_at > _REUSE_SECONDS:
            try:
                token, expires_ms = self._generate(self._region)
            except Exception as error:  # the AWS SDK's errors share no base class
                # The signer takes the SDK's None for credentials.
                cause = "found no credentials" if isinstance(error, AttributeError) else error
                raise Unavailable(
                    f"cannot sign in to MSK: {cause}. Give this process an IAM role, or set "
                    "AWS_PROFILE or AWS_ACCESS_KEY_ID"
                ) from None
            self._token, self._signed_at = (token, expires_ms / 1000), time.monotonic()
        return self._token
