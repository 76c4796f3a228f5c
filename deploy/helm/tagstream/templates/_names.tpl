{{/* Short enough for a CronJob's name, with the longest suffix. */}}
{{- define "tagstream.name" -}}
{{- ternary .Release.Name (printf "%s-tagstream" .Release.Name) (contains "tagstream" .Release.Name) | trunc 43 | trimSuffix "-" -}}
{{- end }}

{{- define "tagstream.selector" -}}
app.kubernetes.io/name: tagstream
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tagstream.labels" -}}
{{ include "tagstream.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The services that run all the time. */}}
{{- define "tagstream.services" -}}
{{- if .Values.serve.enabled }}serve{{ else }}embedder tagger{{ if .Values.api.enabled }} api{{ end }}{{ if .Values.ingest.args }} ingest{{ end }}{{ end }}
{{- end }}

{{/* Each site's topic prefix, as JSON. The only site of a release has no name. */}}
{{- define "tagstream.prefixes" -}}
{{- $prefixes := dict }}
{{- range $name, $site := .Values.sites }}
  {{- $_ := set $prefixes $name ($site.topicPrefix | default (printf "%s%s." $.Values.kafka.topicPrefix $name)) }}
{{- end }}
{{- $prefixes | default (dict "" .Values.kafka.topicPrefix) | toJson }}
{{- end }}
