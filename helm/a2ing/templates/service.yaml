apiVersion: v1
kind: Service
metadata:
  {{- include "a2ing.metadata" (list . "worker") | nindent 2 }}
spec:
  selector:
    {{- include "a2ing.selector" (list . "worker") | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
