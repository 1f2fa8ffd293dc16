"""Send points from three clouds to a deployment with A2ING_DIMENSION=2.

pip install confluent-kafka msgpack
python producer.py
"""

import os
import random
import sys

import msgpack
from confluent_kafka import Producer

SERVERS = os.environ.get("A2ING_KAFKA_BOOTSTRAP_SERVERS", "localhost:9092")
NAME = os.environ.get("A2ING_NAME", "a2ing")
CLOUDS = {"west": (-10, 0), "east": (10, 0), "north": (0, 15)}

random.seed(0)

producer = Producer({"bootstrap.servers": SERVERS, "enable.idempotence": True})
errors = []

for number in range(300):
    cloud = random.choice(list(CLOUDS))
    message = {
        "id": f"point-{number}",
        "vector": [random.gauss(centre, 1) for centre in CLOUDS[cloud]],
        # All that the person who labels will see. The model never reads it.
        "meta": {"text": f"a point in the {cloud}"},
    }
    producer.produce(
        f"{NAME}.features",
        msgpack.packb(message),
        key=message["id"],
        headers={"content-type": "application/msgpack"},
        on_delivery=lambda error, _: errors.append(error),
    )
    producer.poll(0)

if lost := producer.flush(30) + sum(error is not None for error in errors):
    sys.exit(f"{lost} records were not delivered")
