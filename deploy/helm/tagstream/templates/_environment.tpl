{{/* A service's variables. Takes (dict "root" $ "service" NAME). */}}
{{- define "tagstream.environment" -}}
{{- $values := .root.Values }}
{{- $own := get $values .service }}
{{- $tls := $values.kafka.tls }}
{{- $sasl := $values.kafka.sasl }}
{{- $env := dict }}
{{- $_ := "" }}
{{- $hasModel := ne .service "ingest" }}
{{- if ne .service "serve" }}
  {{- $env = dict "TAGSTREAM_BROKERS" $values.kafka.brokers "TAGSTREAM_TOPIC_PREFIX" $values.kafka.topicPrefix }}
  {{- if and $hasModel $values.sites }}
    {{- $_ = set $env "TAGSTREAM_SITES" "/etc/tagstream/sites/sites.toml" }}
  {{- else if $hasModel }}
    {{- $_ = set $env "TAGSTREAM_STORE" ($values.store.url | default "/var/lib/tagstream") }}
  {{- end }}
{{- end }}
{{- if $hasModel }}
  {{- $_ = set $env "TAGSTREAM_DEVICE" (ternary "cuda" "cpu" (gt (int $own.gpus) 0)) }}
{{- end }}
{{- /* The root is read-only, and a container that restarts should not compile its kernels again. */}}
{{- $_ = set $env "NUMBA_CACHE_DIR" "/tmp/numba" }}
{{- if include "tagstream.tls" .root }}
  {{- $_ = set $env "TAGSTREAM_SECURITY_PROTOCOL" (ternary "SSL" "SASL_SSL" (empty $sasl.mechanism)) }}
{{- else if $sasl.mechanism }}
  {{- if not $sasl.allowPlaintext }}
    {{- fail "kafka.sasl would send its credentials unencrypted: set kafka.tls.enabled, or kafka.sasl.allowPlaintext" }}
  {{- end }}
  {{- $_ = set $env "TAGSTREAM_SECURITY_PROTOCOL" "SASL_PLAINTEXT" }}
{{- end }}
{{- if $tls.caSecret }}
  {{- $_ = set $env "TAGSTREAM_TLS_CA" "/etc/tagstream/ca/ca.crt" }}
{{- end }}
{{- if $tls.clientSecret }}
  {{- $_ = set $env "TAGSTREAM_TLS_CERT" "/etc/tagstream/client/tls.crt" }}
  {{- $_ = set $env "TAGSTREAM_TLS_KEY" "/etc/tagstream/client/tls.key" }}
{{- end }}
{{- if $sasl.mechanism }}
  {{- $_ = set $env "TAGSTREAM_SASL_MECHANISM" $sasl.mechanism }}
  {{- $_ = set $env "TAGSTREAM_SASL_PASSWORD_FILE" "/etc/tagstream/sasl/password" }}
- name: TAGSTREAM_SASL_USERNAME
  valueFrom:
    secretKeyRef: {name: {{ required "kafka.sasl.mechanism needs kafka.sasl.secret" $sasl.secret | quote }}, key: username}
  {{- if eq $sasl.mechanism "OAUTHBEARER" }}
- name: TAGSTREAM_OAUTH_TOKEN_URL
  valueFrom:
    secretKeyRef: {name: {{ $sasl.secret | quote }}, key: tokenUrl}
  {{- end }}
{{- end }}
{{- if has .service (list "api" "serve") }}
  {{- if $values.api.adminTokenSecret }}
    {{- $_ = set $env "TAGSTREAM_ADMIN_TOKEN_FILE" "/etc/tagstream/admin/token" }}
  {{- end }}
  {{- if $values.api.allowAnonymous }}
    {{- $_ = set $env "TAGSTREAM_ALLOW_ANONYMOUS" "true" }}
  {{- else }}
    {{- $_ = set $env "TAGSTREAM_TOKEN_FILE" "/etc/tagstream/api/token" }}
  {{- end }}
{{- end }}
{{- $env = mergeOverwrite $env $values.env $own.env }}
{{- if and $hasModel (not (hasKey $env "TAGSTREAM_THREADS")) }}
{{- /* Left alone, it would start a thread for every core of the node. */}}
- name: TAGSTREAM_THREADS
  valueFrom:
    resourceFieldRef: {resource: requests.cpu}
{{- end }}
{{- range $name, $value := $env }}
- {name: {{ $name | quote }}, value: {{ $value | quote }}}
{{- end }}
{{- end }}

{{- define "tagstream.tls" -}}
{{- with .Values.kafka.tls }}{{ if or .enabled .caSecret .clientSecret }}enable{{ end }}{{ end }}
{{- end }}
