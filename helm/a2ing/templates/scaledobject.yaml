{{- if .Values.autoscaling.enabled -}}
{{- $sasl := .Values.kafka.sasl -}}
{{- if gt (int .Values.autoscaling.minReplicas) (int .Values.autoscaling.maxReplicas) -}}
  {{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas" -}}
{{- end -}}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "a2ing.metadata" (list . "worker") | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "a2ing.fullname" . }}
  minReplicaCount: {{ .Values.autoscaling.minReplicas }}
  maxReplicaCount: {{ .Values.autoscaling.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Lag vanishes as soon as the workers keep up, which does not show that fewer would.
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: {{ include "a2ing.bootstrapServers" . | quote }}
        consumerGroup: {{ include "a2ing.name" . | quote }}
        topic: {{ include "a2ing.featuresTopic" . | quote }}
        lagThreshold: {{ int .Values.autoscaling.lagThreshold | quote }}
        offsetResetPolicy: earliest
        # KEDA's default protocol, 1.0.0, is older than Kafka 4 accepts.
        version: 2.8.0
        {{- if include "a2ing.tls" . }}
        tls: enable
        {{- end }}
        {{- if $sasl.existingSecret }}
        sasl: {{ get (dict "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512") $sasl.mechanism }}
        {{- end }}
        {{- with .Values.kafka.mskIamRegion }}
        sasl: oauthbearer
        saslTokenProvider: aws_msk_iam
        awsRegion: {{ . }}
        {{- end }}
      {{- if or (include "a2ing.credentials" .) .Values.kafka.mskIamRegion }}
      authenticationRef:
        name: {{ include "a2ing.fullname" . }}
      {{- end }}
{{- end }}
