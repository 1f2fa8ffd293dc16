{{/* Takes (list $ COMPONENT). The `metadata` of a pod, ending in its annotations. */}}
{{- define "a2ing.podMetadata" -}}
{{- $ := first . -}}
{{- $labels := include "a2ing.labels" . | fromYaml -}}
{{- $annotations := dict "checksum/config" (include "a2ing.environment" $ | sha256sum) -}}
{{- if and (eq (last .) "worker") (not (include "a2ing.monitors" (list $ "serviceMonitor"))) -}}
  {{- $_ := merge $annotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" "8000") -}}
  {{- /* The usual scrape configuration copies pod labels, and alerts tell releases apart by job. */ -}}
  {{- $_ := set $labels "job" (include "a2ing.fullname" $) -}}
{{- end -}}
labels:
  {{- merge $labels $.Values.podLabels | toYaml | nindent 2 }}
annotations:
  {{- mergeOverwrite $annotations $.Values.podAnnotations | toYaml | nindent 2 }}
{{- end }}

{{/* Empty unless the encoder is a sentence embedding model. */}}
{{- define "a2ing.embeds" -}}
{{- if not (has (.Values.encoder | default "vector") (list "vector" "words" "fields")) }}true{{ end -}}
{{- end }}

{{/* The part of a pod's `spec` that workers and the console share, ending in its volumes. */}}
{{- define "a2ing.pod" -}}
# A Service named a2ing-kafka would otherwise set A2ING_KAFKA_PORT, which is read as a setting.
enableServiceLinks: false
automountServiceAccountToken: false
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key := list "serviceAccountName" "priorityClassName" "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
volumes:
  - name: tmp
    {{- /* An embedding model that the image does not carry is downloaded here. */}}
    emptyDir: {sizeLimit: {{ empty (include "a2ing.embeds" .) | ternary "256Mi" "2Gi" }}}
  {{- range $name, $template := dict "kafka" "a2ing.credentials" "registry" "a2ing.registryCredentials" }}
  {{- with include $template $ | fromYamlArray }}
  - name: {{ $name }}-credentials
    projected:
      defaultMode: 288  # 0440
      sources:
        {{- range . }}
        - secret:
            name: {{ quote .secret }}
            items: [{key: {{ quote .key }}, path: {{ .file }}}]
        {{- end }}
  {{- end }}
  {{- end }}
  {{- with .Values.encoderVolume }}
  - name: models
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- with .Values.extraVolumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* Takes (list $ COMPONENT). The shared part of a container, ending in its volume mounts. */}}
{{- define "a2ing.container" -}}
{{- $ := first . -}}
{{- with $.Values.image -}}
image: {{ print .repository (empty .digest | ternary (print ":" (.tag | default $.Chart.AppVersion)) (print "@" .digest)) | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
command: [a2ing]
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources:
  {{- $.Values.resources | default dict | toYaml | nindent 2 }}
# /healthz passes during a restore or a broker outage, which a restart would not mend.
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 60
livenessProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 10
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /readyz, port: http}
  periodSeconds: 5
  timeoutSeconds: 5
envFrom:
  - configMapRef: {name: {{ (include "a2ing.metadata" . | fromYaml).name }}}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  {{- if include "a2ing.credentials" $ }}
  - {name: kafka-credentials, mountPath: /etc/a2ing/kafka, readOnly: true}
  {{- end }}
  {{- if ($.Values.schemaRegistry).secrets }}
  - {name: registry-credentials, mountPath: /etc/a2ing/registry, readOnly: true}
  {{- end }}
  {{- if $.Values.encoderVolume }}
  - {name: models, mountPath: /models, readOnly: true}
  {{- end }}
  {{- with $.Values.extraVolumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/*
The first entries of a container's `env`. The CPU limit is rounded down here, because the downward
API rounds up, and without a limit gives the size of the node.
*/}}
{{- define "a2ing.env" -}}
{{- $limit := .Values.resources | default dict | dig "limits" "cpu" 1 | toString -}}
{{- $cores := trimSuffix "m" $limit | float64 | mulf (hasSuffix "m" $limit | ternary 0.001 1) -}}
- {name: OPENBLAS_NUM_THREADS, value: {{ int $cores | max 1 | quote }}}
{{- if include "a2ing.embeds" . }}
- {name: OMP_NUM_THREADS, value: {{ int $cores | max 1 | quote }}}
{{- end }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}
