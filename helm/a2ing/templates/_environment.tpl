{{/* The service's settings as variables. A setting that is null is left to the service. */}}
{{- define "a2ing.environment" -}}
{{- $_ := required "set dimension to the length of your vectors, or set encoder" (or .Values.dimension .Values.encoder) -}}
{{- $settings := pick .Values "dimension" "method" "methodOptions" "metric" "maxNodes" "maxClasses" "format"
      "labelBudget" "maxPending" "requestTtlSeconds" "minLabels" "bufferSize" "commitIntervalSeconds"
      "checkpointIntervalSeconds" "partitions" "startupTimeoutSeconds" "logLevel" "encoder" "fields"
      "idField" "textField" "vectorField" "keepMeta" "targetAccuracy" "labelsPerDay" "replicationFactor" -}}
{{- $variables := dict "name" (include "a2ing.name" .) "msk_iam_region" .Values.kafka.mskIamRegion -}}
{{- range $key, $value := $settings }}
  {{- $_ := set $variables (snakecase $key) $value }}
{{- end }}
{{- range $role, $topic := .Values.topics }}
  {{- $_ := set $variables (print (snakecase $role) "_topic") $topic }}
{{- end }}
{{- range $property, $value := include "a2ing.kafkaProperties" . | fromYaml }}
  {{- $_ := set $variables (print "kafka_" $property | replace "." "_") $value }}
{{- end }}
{{- range $property, $value := include "a2ing.registryProperties" . | fromYaml }}
  {{- $_ := set $variables (print "schema_registry_" $property | replace "." "_") $value }}
{{- end }}
{{- range $key, $value := $variables }}
{{- if not (kindIs "invalid" $value) }}
{{- /* Through JSON, or a million would be written 1e+06. */}}
A2ING_{{ upper $key }}: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
{{- end }}
{{- end }}
{{- end }}
