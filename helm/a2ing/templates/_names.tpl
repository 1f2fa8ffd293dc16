{{/* Short enough for the suffix "-console". */}}
{{- define "a2ing.fullname" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (print .Release.Name "-" .Chart.Name) -}}
{{- $name | replace "." "-" | trunc 55 | trimSuffix "-" -}}
{{- end }}

{{/* Joined by a dot, which no namespace holds, so that two releases never share a model. */}}
{{- define "a2ing.name" -}}
{{- .Values.name | default (print .Release.Namespace "." .Release.Name) -}}
{{- end }}

{{- define "a2ing.featuresTopic" -}}
{{- .Values.topics.features | default (print (include "a2ing.name" .) ".features") -}}
{{- end }}

{{/* This and the next two take (list $ COMPONENT), where COMPONENT is worker or console. */}}
{{- define "a2ing.selector" -}}
app.kubernetes.io/name: {{ (first .).Chart.Name }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "a2ing.labels" -}}
{{- $ := first . -}}
{{ include "a2ing.selector" . }}
app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
helm.sh/chart: {{ print $.Chart.Name "-" $.Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "a2ing.metadata" -}}
{{- $ := first . -}}
name: {{ include "a2ing.fullname" $ }}{{ if eq (last .) "console" }}-console{{ end }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "a2ing.labels" . | nindent 2 }}
{{- end }}

{{/* Takes (list $ LABELS): the workers' metadata, with the labels by which a monitor finds it. */}}
{{- define "a2ing.metadataWith" -}}
{{- $metadata := include "a2ing.metadata" (list (first .) "worker") | fromYaml -}}
{{- range $key, $value := last . -}}
  {{- if not (kindIs "invalid" $value) }}{{ $_ := set $metadata.labels $key (toString $value) }}{{ end -}}
{{- end -}}
{{- toYaml $metadata -}}
{{- end }}

{{/* Takes (list $ PART) for a part of .Values.monitoring, and is empty if that is off. */}}
{{- define "a2ing.monitors" -}}
{{- $ := first . -}}
{{- $enabled := (get $.Values.monitoring (last .)).enabled -}}
{{- if kindIs "bool" $enabled | ternary $enabled ($.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}true{{ end -}}
{{- end }}
