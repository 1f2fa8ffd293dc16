{{- if and .Values.autoscaling.enabled (include "a2ing.credentials" .) -}}
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  {{- include "a2ing.metadata" (list . "worker") | nindent 2 }}
spec:
  secretTargetRef:
    {{- range include "a2ing.credentials" . | fromYamlArray }}
    - {parameter: {{ .file }}, name: {{ quote .secret }}, key: {{ quote .key }}}
    {{- end }}
  {{- if .Values.kafka.sasl.username }}
  env:
    - {parameter: username, name: A2ING_KAFKA_SASL_USERNAME}
  {{- end }}
{{- end }}
