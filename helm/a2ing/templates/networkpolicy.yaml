{{- if .Values.networkPolicy.enabled -}}
{{- $policy := .Values.networkPolicy -}}
{{- $ports := $policy.kafkaPorts -}}
{{- if not $ports -}}
  {{- range include "a2ing.bootstrapServers" . | splitList "," -}}
    {{- $ports = regexFind ":[0-9]+$" . | trimPrefix ":" | default "9092" | append $ports -}}
  {{- end -}}
{{- end -}}
{{- $clients := dict "worker" $policy.metricsFrom -}}
{{- if .Values.console.enabled }}{{ $_ := set $clients "console" $policy.consoleFrom }}{{ end -}}
{{- range $component, $peers := $clients }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "a2ing.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "a2ing.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: {{ toJson $peers }}
      ports: [{port: http}]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to: {{ toJson $policy.kafkaTo }}
      ports:
        {{- range uniq $ports }}
        - port: {{ int . }}
        {{- end }}
    {{- with ($.Values.schemaRegistry).url }}
    - to: {{ toJson $policy.schemaRegistryTo }}
      ports:
        {{- range splitList "," . }}
        {{- $url := trim . | urlParse }}
        - port: {{ regexFind ":[0-9]+$" $url.host | trimPrefix ":" | default (eq $url.scheme "https" | ternary 443 80) }}
        {{- end }}
    {{- end }}
    {{- with $policy.extraEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
{{- end }}
