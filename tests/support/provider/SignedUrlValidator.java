import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/** Takes a token of MSK's form for one region and one access key. It checks no signature. */
public class SignedUrlValidator implements AuthenticateCallbackHandler {
    record Token(String value, Set<String> scope, long lifetimeMs, String principalName,
            Long startTimeMs) implements OAuthBearerToken {}

    public void handle(Callback[] callbacks) throws UnsupportedCallbackException {
        for (Callback callback : callbacks) {
            if (!(callback instanceof OAuthBearerValidatorCallback validation)) {
                throw new UnsupportedCallbackException(callback);
            }
            String token = validation.tokenValue();
            String url = new String(Base64.getUrlDecoder().decode(token), StandardCharsets.UTF_8);
            if (url.startsWith("https://kafka.eu-west-1.amazonaws.com/?Action=kafka-cluster%3AConnect")
                    && url.contains("X-Amz-Credential=ALLOWED%2F")) {
                long now = System.currentTimeMillis();
                validation.token(new Token(token, Set.of(), now + 900_000, "service", now));
            } else {
                validation.error("invalid_token", null, null);
            }
        }
    }

    public void configure(Map<String, ?> configs, String mechanism, List<AppConfigurationEntry> jaas) {}

    public void close() {}
}
