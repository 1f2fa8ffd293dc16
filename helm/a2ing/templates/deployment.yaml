{{- $worker := list . "worker" -}}
{{- $timeout := get .Values.kafka.properties "transaction.timeout.ms" | default 8000 -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "a2ing.metadata" $worker | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  # A worker that refuses its settings never becomes ready, so the old ones carry on.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "a2ing.selector" $worker | nindent 6 }}
  template:
    metadata:
      {{- include "a2ing.podMetadata" $worker | nindent 6 }}
    spec:
      # Longer than a transaction can last, plus the 8 s that a worker may take to stop.
      terminationGracePeriodSeconds: {{ div $timeout 1000 | add 22 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "a2ing.selector" $worker | nindent 14 }}
      {{- include "a2ing.pod" . | nindent 6 }}
      containers:
        - name: worker
          args: [serve]
          {{- include "a2ing.container" $worker | nindent 10 }}
          env:
            {{- include "a2ing.env" . | nindent 12 }}
          ports:
            - {name: http, containerPort: 8000}
