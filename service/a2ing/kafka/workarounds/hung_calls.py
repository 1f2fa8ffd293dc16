"""After a broker restart, attaching offsets to a transaction can hang past its timeout for ever.

https://github.com/confluentinc/librdkafka/issues/5511 is the hang, and
https://github.com/confluentinc/librdkafka/issues/5456 the ignored timeout.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future


def call_within(seconds: float, call: Callable[[], object]) -> None:
    """Run it in a thread that can be left behind, and raise TimeoutError if it has to be."""
    outcome: Future[object] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    outcome.result(seconds)
