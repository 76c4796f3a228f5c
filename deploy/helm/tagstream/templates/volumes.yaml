{{- $claims := dict }}
{{- if .Values.serve.enabled }}
  {{- $_ := set $claims "folders" .Values.serve }}
{{- else if not (or .Values.store.url .Values.store.existingClaim) }}
  {{- $_ := set $claims "store" .Values.store }}
{{- end }}
{{- if and .Values.trainer.enabled .Values.trainer.cache.size }}
  {{- $_ := set $claims "cache" .Values.trainer.cache }}
{{- end }}
{{- range $name, $claim := $claims }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "tagstream.name" $ }}-{{ $name }}
  labels:
    {{- include "tagstream.labels" $ | nindent 4 }}
  {{- if ne $name "cache" }}
  # The history, the models, and the record of what was erased, outlive the release.
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
spec:
  accessModes: [{{ ternary "ReadWriteMany" "ReadWriteOnce" (eq $name "store") }}]
  {{- with $claim.storageClass }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources:
    requests: {storage: {{ $claim.size | quote }}}
{{- end }}
