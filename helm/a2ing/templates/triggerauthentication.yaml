{{- if and .Values.autoscaling.enabled (or (include "a2ing.credentials" .) .Values.kafka.mskIamRegion) -}}
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  {{- include "a2ing.metadata" (list . "worker") | nindent 2 }}
spec:
  {{- if .Values.kafka.mskIamRegion }}
  podIdentity: {provider: aws}
  {{- end }}
  {{- with include "a2ing.credentials" . | fromYamlArray }}
  secretTargetRef:
    {{- range . }}
    - {parameter: {{ .file }}, name: {{ quote .secret }}, key: {{ quote .key }}}
    {{- end }}
  {{- end }}
  {{- if .Values.kafka.sasl.username }}
  env:
    - {parameter: username, name: A2ING_KAFKA_SASL_USERNAME}
  {{- end }}
{{- end }}
