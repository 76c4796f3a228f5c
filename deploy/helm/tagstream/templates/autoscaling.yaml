{{- $name := include "tagstream.name" . }}
{{- $kafka := .Values.kafka }}
{{- $mechanisms := dict "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512" "OAUTHBEARER" "oauthbearer" }}
{{- $authenticates := or $kafka.sasl.mechanism $kafka.tls.caSecret $kafka.tls.clientSecret }}
{{- range $service, $topic := dict "embedder" "questions" "tagger" "vectors" }}
{{- $scaling := (get $.Values $service).autoscaling }}
{{- if and $scaling.enabled (not $.Values.serve.enabled) }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $name }}-{{ $service }}
  labels:
    {{- include "tagstream.labels" $ | nindent 4 }}
spec:
  scaleTargetRef: {name: {{ $name }}-{{ $service }}}
  minReplicaCount: {{ $scaling.minReplicas }}
  maxReplicaCount: {{ $scaling.maxReplicas }}
  triggers:
    {{- range $prefix := include "tagstream.prefixes" $ | fromJson }}
    - type: kafka
      metadata:
        bootstrapServers: {{ $kafka.brokers | quote }}
        consumerGroup: {{ print $prefix $service | quote }}
        topic: {{ print $prefix $topic | quote }}
        lagThreshold: {{ int $scaling.lagThreshold | quote }}
        offsetResetPolicy: earliest
        tls: {{ include "tagstream.tls" $ | default "disable" }}
        sasl: {{ get $mechanisms $kafka.sasl.mechanism | default "none" }}
      {{- if $authenticates }}
      authenticationRef: {name: {{ $name }}}
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}
{{- if and $authenticates (or .Values.embedder.autoscaling.enabled .Values.tagger.autoscaling.enabled) }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: {{ $name }}
  labels:
    {{- include "tagstream.labels" . | nindent 4 }}
spec:
  secretTargetRef:
    {{- with $kafka.tls.caSecret }}
    - {parameter: ca, name: {{ . | quote }}, key: ca.crt}
    {{- end }}
    {{- with $kafka.tls.clientSecret }}
    - {parameter: cert, name: {{ . | quote }}, key: tls.crt}
    - {parameter: key, name: {{ . | quote }}, key: tls.key}
    {{- end }}
    {{- with $kafka.sasl.secret }}
    - {parameter: username, name: {{ . | quote }}, key: username}
    - {parameter: password, name: {{ . | quote }}, key: password}
    {{- if eq $kafka.sasl.mechanism "OAUTHBEARER" }}
    - {parameter: oauthTokenEndpointUri, name: {{ . | quote }}, key: tokenUrl}
    {{- end }}
    {{- end }}
{{- end }}
