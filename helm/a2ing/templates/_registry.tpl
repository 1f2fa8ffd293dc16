{{/* The registry's properties that come from Secrets, as a YAML list like a2ing.credentials. */}}
{{- define "a2ing.registryCredentials" -}}
{{- range $property, $source := (.Values.schemaRegistry).secrets }}
{{- /* A location is a file's name already. Any other value is read from the file. */}}
- file: {{ $property }}
  property: {{ $property }}{{ if not (hasSuffix ".location" $property) }}.file{{ end }}
  secret: {{ required (print "set existingSecret for " $property) $source.existingSecret | quote }}
  key: {{ required (print "set key for " $property) $source.key | quote }}
{{- end }}
{{- end }}

{{/* Every property of the registry's client, as a YAML map. */}}
{{- define "a2ing.registryProperties" -}}
{{- /* `helm upgrade --reuse-values` lacks the defaults that an older chart did not have. */ -}}
{{- $registry := .Values.schemaRegistry | default dict -}}
{{- $properties := $registry.properties | default dict | deepCopy -}}
{{- range include "a2ing.registryCredentials" . | fromYamlArray -}}
  {{- $_ := set $properties .property (print "/etc/a2ing/registry/" .file) -}}
{{- end -}}
{{- if or $properties $registry.url (eq (toString .Values.format) "avro") -}}
  {{- $_ := set $properties "url" (required "set schemaRegistry.url" $registry.url) -}}
{{- end -}}
{{- toYaml $properties -}}
{{- end }}
