"""A consumer decompresses all that a fetch brings, whatever the limit on its queue.

https://github.com/confluentinc/librdkafka/issues/2076 and
https://github.com/confluentinc/librdkafka/pull/5076. Vectors that are mostly zero grow more than a
thousandfold, so only a small fetch bounds the memory. A larger batch still arrives, by itself.
"""

CONSUMER_PROPERTIES = {
    "fetch.max.bytes": 64 * 1024,
    "message.max.bytes": 1000,  # limits no record that is read, but may not exceed the fetch
}
