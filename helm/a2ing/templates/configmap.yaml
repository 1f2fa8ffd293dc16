apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "a2ing.metadata" (list . "worker") | nindent 2 }}
data:
  {{- include "a2ing.environment" . | trim | nindent 2 }}
