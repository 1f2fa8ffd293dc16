{{- if .Values.console.enabled -}}
{{- $token := .Values.console.token -}}
{{- $_ := required "console.token.existingSecret must name a Secret with a token of 16 characters or more" $token.existingSecret -}}
{{- /* The shared templates see the console's credentials and resources in place of the workers'. */ -}}
{{- $values := mergeOverwrite (deepCopy .Values) (pick .Values.console "kafka") -}}
{{- $_ := set $values "resources" .Values.console.resources -}}
{{- $_ := set $values "serviceAccountName" (.Values.console.serviceAccountName | default .Values.serviceAccountName) -}}
{{- $own := dict "Values" $values "Release" .Release "Chart" .Chart -}}
{{- $console := list $own "console" -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "a2ing.metadata" $console | nindent 2 }}
data:
  {{- include "a2ing.environment" $own | trim | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "a2ing.metadata" $console | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "a2ing.selector" $console | nindent 6 }}
  template:
    metadata:
      {{- include "a2ing.podMetadata" $console | nindent 6 }}
    spec:
      {{- include "a2ing.pod" $own | nindent 6 }}
        - name: token
          projected:
            defaultMode: 288  # 0440
            sources:
              - secret:
                  name: {{ quote $token.existingSecret }}
                  items: [{key: {{ quote $token.key }}, path: token}]
      containers:
        - name: console
          args: [console]
          {{- include "a2ing.container" $console | nindent 10 }}
            - {name: token, mountPath: /etc/a2ing/console, readOnly: true}
          env:
            {{- include "a2ing.env" $own | nindent 12 }}
            - {name: A2ING_CONSOLE_HOST, value: 0.0.0.0}
            - {name: A2ING_CONSOLE_TOKEN_FILE, value: /etc/a2ing/console/token}
            - {name: A2ING_CONSOLE_IMAGE_HOSTS, value: {{ join "," .Values.console.imageHosts | quote }}}
            {{- range $key, $value := pick .Values.console "userHeader" "signOutUrl" }}
            {{- with $value }}
            - {name: A2ING_CONSOLE_{{ snakecase $key | upper }}, value: {{ quote . }}}
            {{- end }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "a2ing.metadata" $console | nindent 2 }}
spec:
  selector:
    {{- include "a2ing.selector" $console | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- end }}
