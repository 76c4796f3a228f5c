{{- if and .Values.sites (not .Values.serve.enabled) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tagstream.name" . }}-sites
  labels:
    {{- include "tagstream.labels" . | nindent 4 }}
data:
  sites.toml: |
    {{- range $name, $site := .Values.sites }}
    [{{ $name }}]
    store = {{ printf "%s/%s" ($.Values.store.url | default "/var/lib/tagstream" | trimSuffix "/") $name | quote }}
    topic_prefix = {{ get (include "tagstream.prefixes" $ | fromJson) $name | quote }}
    {{- if $site.tokenSecret }}
    token_file = "/etc/tagstream/token-{{ $name }}/token"
    {{- end }}
    {{- if $site.adminTokenSecret }}
    admin_token_file = "/etc/tagstream/admin-{{ $name }}/token"
    {{- end }}
    {{- end }}
{{- end }}
