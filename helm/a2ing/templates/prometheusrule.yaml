{{- if include "a2ing.monitors" (list . "prometheusRule") -}}
{{- $options := .Values.monitoring.prometheusRule -}}
{{- $scope := printf "namespace=%q, job=%q" .Release.Namespace (include "a2ing.fullname" .) -}}
{{- $group := first (.Files.Get "files/alerts.yaml" | fromYaml).groups -}}
{{- $rules := list -}}
{{- range $rule := $group.rules -}}
  {{- $_ := set $rule "expr" (replace `job!=""` $scope $rule.expr) -}}
  {{- $_ := set $rule.annotations "runbook_url" (replace "docs/operate.md" $options.runbookUrl $rule.annotations.runbook_url) -}}
  {{- $override := get $options.overrides $rule.alert | default dict -}}
  {{- if dig "enabled" true $override -}}
    {{- $rules = omit $override "enabled" | mergeOverwrite $rule | append $rules -}}
  {{- end -}}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "a2ing.metadataWith" (list . .Values.monitoring.labels) | nindent 2 }}
spec:
  groups:
    - name: {{ $group.name }}
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}
