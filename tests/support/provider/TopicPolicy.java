import java.util.List;
import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses topic settings as managed services do. A topic's name chooses how. */
public class TopicPolicy implements CreateTopicPolicy {
    private static final List<String> LOCKED =
        List.of("segment.bytes", "segment.ms", "max.compaction.lag.ms", "min.insync.replicas");

    public void validate(RequestMetadata request) {
        String topic = request.topic();
        for (String key : request.configs().keySet()) {
            if (topic.startsWith("locked") && LOCKED.contains(key)) {
                throw new PolicyViolationException(key + " is not allowed to be set");
            }
            if (topic.startsWith("terse") && key.equals("segment.ms")) {
                throw new PolicyViolationException("Request parameters do not satisfy the policy");
            }
            if (topic.startsWith("finite") && key.equals("retention.ms")
                    && request.configs().get(key).equals("-1")) {
                throw new PolicyViolationException("retention.ms must be finite");
            }
        }
    }

    public void configure(Map<String, ?> configs) {}

    public void close() {}
}
