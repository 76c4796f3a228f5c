{{- range $service := include "tagstream.services" . | splitList " " }}
{{- $own := get $.Values $service }}
{{- $listens := has $service (list "api" "serve") }}
{{- $args := ternary (list $service "--host" "0.0.0.0" "--port" "8000") (list $service) $listens }}
{{- if eq $service "ingest" }}
  {{- $args = concat $args $own.args }}
{{- end }}
{{- if eq $service "serve" }}
  {{- range keys ($.Values.sites | default (dict "site" dict)) | sortAlpha }}
    {{- $args = append $args (print "/var/lib/tagstream/" .) }}
  {{- end }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "tagstream.name" $ }}-{{ $service }}
  labels:
    {{- include "tagstream.labels" $ | nindent 4 }}
spec:
  {{- if not (dig "autoscaling" "enabled" false $own) }}
  replicas: {{ dig "replicas" 1 $own }}
  {{- end }}
  {{- if eq $service "serve" }}
  # A folder has one server at a time.
  strategy: {type: Recreate}
  {{- else if gt (int $own.gpus) 0 }}
  # There may be no spare GPU for a new pod to start on beside the old one.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- end }}
  selector:
    matchLabels:
      {{- include "tagstream.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $service }}
  template:
    {{- include "tagstream.pod" (dict "root" $ "service" $service "args" $args) | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "tagstream.name" $ }}-{{ $service }}
  labels:
    {{- include "tagstream.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $service }}
spec:
  {{- if not $listens }}
  clusterIP: None
  {{- end }}
  selector:
    {{- include "tagstream.selector" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $service }}
  ports:
    - {name: metrics, port: 9400, targetPort: metrics}
    {{- if $listens }}
    - {name: http, port: 8000, targetPort: http}
    {{- end }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "tagstream.name" . }}
  labels:
    {{- include "tagstream.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
