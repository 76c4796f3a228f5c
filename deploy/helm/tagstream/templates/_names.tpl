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
embedder tagger{{ if .Values.api.enabled }} api{{ end }}
{{- end }}
