{{- define "a2ing.bootstrapServers" -}}
{{- .Values.kafka.bootstrapServers | required "set kafka.bootstrapServers to your brokers, as host:port" | join "," | nospace -}}
{{- end }}

{{/* Empty if TLS is off. A password goes over plain text only when that is asked for. */}}
{{- define "a2ing.tls" -}}
{{- $tls := .Values.kafka.tls -}}
{{- $certificates := or $tls.ca.existingSecret $tls.client.existingSecret -}}
{{- if not (kindIs "bool" $tls.enabled) -}}
  {{- if or $certificates .Values.kafka.sasl.existingSecret .Values.kafka.mskIamRegion }}true{{ end -}}
{{- else if $tls.enabled -}}
  true
{{- else if $certificates -}}
  {{- fail "kafka.tls names a Secret, but kafka.tls.enabled is false" -}}
{{- end -}}
{{- end }}

{{/*
The credentials that come from Secrets, as a YAML list. Each is mounted as /etc/a2ing/kafka/FILE,
where FILE is also KEDA's name for it, and PROPERTY tells the service where it is.
*/}}
{{- define "a2ing.credentials" -}}
{{- with .Values.kafka.sasl }}
{{- if .existingSecret }}
- {file: password, property: sasl.password.file, secret: {{ quote .existingSecret }}, key: {{ quote .passwordKey }}}
{{- if not .username }}
- {file: username, property: sasl.username.file, secret: {{ quote .existingSecret }}, key: {{ quote .usernameKey }}}
{{- end }}
{{- else if .username }}
{{- fail "kafka.sasl.username needs kafka.sasl.existingSecret, the Secret that holds the password" }}
{{- end }}
{{- end }}
{{- with .Values.kafka.tls.ca }}
{{- if .existingSecret }}
- {file: ca, property: ssl.ca.location, secret: {{ quote .existingSecret }}, key: {{ quote .key }}}
{{- end }}
{{- end }}
{{- with .Values.kafka.tls.client }}
{{- if .existingSecret }}
- {file: cert, property: ssl.certificate.location, secret: {{ quote .existingSecret }}, key: {{ quote .certificateKey }}}
- {file: key, property: ssl.key.location, secret: {{ quote .existingSecret }}, key: {{ quote .privateKeyKey }}}
{{- end }}
{{- end }}
{{- end }}

{{/* Every librdkafka property, as a YAML map. */}}
{{- define "a2ing.kafkaProperties" -}}
{{- $sasl := .Values.kafka.sasl -}}
{{- $protocol := empty (include "a2ing.tls" .) | ternary "PLAINTEXT" "SSL" -}}
{{- $properties := dict "bootstrap.servers" (include "a2ing.bootstrapServers" .) "security.protocol" $protocol -}}
{{- if .Values.kafka.mskIamRegion -}}
  {{- if $sasl.existingSecret }}{{ fail "set kafka.mskIamRegion or kafka.sasl.existingSecret, not both" }}{{ end -}}
  {{- $_ := set $properties "security.protocol" (print "SASL_" $protocol) -}}
{{- else if $sasl.existingSecret -}}
  {{- $_ := set $properties "security.protocol" (print "SASL_" $protocol) -}}
  {{- $_ := set $properties "sasl.mechanism" $sasl.mechanism -}}
{{- end -}}
{{- with $sasl.username }}{{ $_ := set $properties "sasl.username" . }}{{ end -}}
{{- range include "a2ing.credentials" . | fromYamlArray -}}
  {{- $_ := set $properties .property (print "/etc/a2ing/kafka/" .file) -}}
{{- end -}}
{{- mergeOverwrite $properties .Values.kafka.properties | toYaml -}}
{{- end }}
