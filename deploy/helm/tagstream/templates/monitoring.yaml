{{- $monitoring := .Values.monitoring }}
{{- $labels := mergeOverwrite (include "tagstream.labels" . | fromYaml) $monitoring.labels }}
{{- if $monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "tagstream.name" . }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels:
      {{- include "tagstream.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      # The operator has a `service` label too, and would rename ours.
      honorLabels: true
      # The dashboard and the alerts group by these two.
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_service_label_app_kubernetes_io_component]
          targetLabel: job
          replacement: tagstream-$1
        - action: replace
          targetLabel: site
          replacement: {{ $monitoring.site | default (printf "%s/%s" .Release.Namespace .Release.Name) | quote }}
{{- end }}
{{- if $monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "tagstream.name" . }}
  labels: {{ toJson $labels }}
spec:
  {{- .Files.Get "files/alerts.yml" | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tagstream.name" . }}-dashboard
  labels: {{ merge (dict "grafana_dashboard" "1") $labels | toJson }}
data:
  tagstream.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
