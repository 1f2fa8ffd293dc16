"""optdigits in the evolving layout, through real Kafka, with an oracle on the labels topic."""

import time

from a2ing.evaluation import layouts
from benchmarks import public_data
from benchmarks.service.rig import table
from tests.support.deployment import float32, wait_for
from tests.support.digits import error_of

BATCH = 10


def learning(rig):
    X, y = public_data.load(rig.data, "optdigits")
    layout = layouts.evolving(y, 0)
    stream, holdout = layout.stream, layout.holdout

    def measure(pace, rate):
        with rig.deployment(64) as deployment:
            worker = deployment.start()
            oracle = deployment.oracle(lambda request: str(y[request["id"]]))
            records = [{"id": int(row), "vector": float32(X[row])} for row in stream]
            step = BATCH if rate else len(records)
            for start in range(0, len(records), step):
                deployment.send("features", records[start : start + step])
                time.sleep(step / rate if rate else 0)
            predictions = deployment.read("predictions", len(stream))
            asked = sum(each["request_id"] is not None for each in predictions)
            wait_for(lambda: len(oracle.answers) == asked)
            oracle.stop()
            deployment.settle()
            once = sorted(each["id"] for each in predictions) == sorted(stream.tolist())
            return (
                pace,
                "yes" if once else "NO",
                f"{worker.metric('a2ing_classes'):.0f}",
                f"{asked / len(stream):.1%}",
                f"{error_of(predictions, y[[each['id'] for each in predictions]]):.1%}",
                f"{error_of(deployment.classify(X[holdout]), y[holdout]):.1%}",
            )

    header = ["Pace", "One prediction each", "Classes", "Asked", "Stream error", "Holdout error"]
    table(header, (measure(*each) for each in [("About 300 records/s", 300), ("All at once", 0)]))
