{{- if include "a2ing.monitors" (list . "dashboard") -}}
{{- $job := include "a2ing.fullname" . -}}
{{- $identity := print .Release.Namespace "." $job -}}
{{- $dashboard := .Files.Get "files/dashboard.json" | fromJson -}}
{{- /* Grafana refuses two dashboards with one uid, so each release has its own. */ -}}
{{- $_ := set $dashboard "uid" (print "a2ing-" (sha256sum $identity | trunc 16)) -}}
{{- $_ := set $dashboard "title" (print "a2ing / " .Release.Namespace " / " .Release.Name) -}}
{{- $fixed := dict "namespace" .Release.Namespace "job" $job -}}
{{- $variables := list -}}
{{- range $variable := $dashboard.templating.list -}}
  {{- with get $fixed $variable.name -}}
    {{- $variable = dict "name" $variable.name "type" "constant" "query" . "hide" 2 -}}
  {{- end -}}
  {{- $variables = append $variables $variable -}}
{{- end -}}
{{- $_ := set $dashboard.templating "list" $variables -}}
{{- $metadata := include "a2ing.metadataWith" (list . .Values.monitoring.dashboard.labels) | fromYaml -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- set $metadata "name" (print $job "-dashboard") | toYaml | nindent 2 }}
data:
  {{ $identity }}.json: {{ toJson $dashboard | quote }}
{{- end }}
