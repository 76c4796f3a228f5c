{{/* The pod of any service. Takes (dict "root" $ "service" NAME "args" LIST). */}}
{{- define "tagstream.pod" -}}
{{- $values := .root.Values }}
{{- $own := get $values .service }}
{{- $name := include "tagstream.name" .root }}
{{- $trains := eq .service "trainer" }}
{{- $image := ternary $values.images.train (ternary $values.images.cuda $values.images.serve (gt (int $own.gpus) 0)) $trains }}
{{- $resources := deepCopy $own.resources }}
{{- if gt (int $own.gpus) 0 }}
  {{- $resources = merge $resources (dict "limits" (dict "nvidia.com/gpu" $own.gpus)) }}
{{- end }}
{{- $secrets := dict "ca" $values.kafka.tls.caSecret "client" $values.kafka.tls.clientSecret "sasl" $values.kafka.sasl.secret }}
{{- if and (eq .service "api") (not $own.allowAnonymous) }}
  {{- $_ := set $secrets "api" (required "set api.tokenSecret, or api.allowAnonymous" $own.tokenSecret) }}
{{- end -}}
metadata:
  labels:
    {{- include "tagstream.labels" .root | nindent 4 }}
    app.kubernetes.io/component: {{ .service }}
spec:
  restartPolicy: {{ ternary "Never" "Always" $trains }}
  serviceAccountName: {{ $name }}
  automountServiceAccountToken: false
  # A Service named tagstream would otherwise set TAGSTREAM_PORT to a URL.
  enableServiceLinks: false
  # A service takes up to 25 seconds to finish what it holds.
  terminationGracePeriodSeconds: 40
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    fsGroup: 10001
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  imagePullSecrets: {{ toJson $values.images.pullSecrets }}
  nodeSelector: {{ toJson $own.nodeSelector }}
  tolerations: {{ toJson $own.tolerations }}
  affinity: {{ toJson $own.affinity }}
  containers:
    - name: {{ .service }}
      image: {{ printf "%s:%s" $image (toString ($values.images.tag | default .root.Chart.AppVersion)) | quote }}
      imagePullPolicy: {{ $values.images.pullPolicy }}
      args: {{ toJson .args }}
      env:
        {{- include "tagstream.environment" . | trim | nindent 8 }}
      {{- with concat $values.envSecrets $own.envSecrets }}
      envFrom:
        {{- range . }}
        - secretRef: {name: {{ . | quote }}}
        {{- end }}
      {{- end }}
      ports:
        - {name: metrics, containerPort: 9400}
        {{- if eq .service "api" }}
        - {name: http, containerPort: 8000}
        {{- end }}
      {{- if not $trains }}
      startupProbe:
        httpGet: {path: /healthz, port: metrics}
        periodSeconds: 2
        failureThreshold: 90
      livenessProbe:
        httpGet: {path: /healthz, port: metrics}
        timeoutSeconds: 5
      readinessProbe:
        httpGet: {path: /readyz, port: metrics}
        periodSeconds: 5
        timeoutSeconds: 5
      {{- end }}
      {{- if eq .service "api" }}
      # Requests still arrive for a moment after the pod is told to stop.
      lifecycle:
        preStop:
          exec: {command: [sleep, "5"]}
      {{- end }}
      resources: {{ toJson $resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if not $values.store.url }}
        - {name: store, mountPath: /var/lib/tagstream, readOnly: {{ not $trains }}}
        {{- end }}
        {{- if $trains }}
        - {name: cache, mountPath: /var/cache/tagstream}
        {{- end }}
        {{- range $volume, $secret := $secrets }}
        {{- if $secret }}
        - {name: {{ $volume }}, mountPath: /etc/tagstream/{{ $volume }}, readOnly: true}
        {{- end }}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- if not $values.store.url }}
    - name: store
      persistentVolumeClaim: {claimName: {{ $values.store.existingClaim | default (printf "%s-store" $name) | quote }}}
    {{- end }}
    {{- if $trains }}
    - name: cache
      {{- if $own.cache.size }}
      persistentVolumeClaim: {claimName: {{ $name }}-cache}
      {{- else }}
      emptyDir: {}
      {{- end }}
    {{- end }}
    {{- range $volume, $secret := $secrets }}
    {{- if $secret }}
    - name: {{ $volume }}
      secret: {secretName: {{ $secret | quote }}}
    {{- end }}
    {{- end }}
{{- end }}
