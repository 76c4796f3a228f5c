{{/* The pod of any service. Takes (dict "root" $ "service" NAME "args" LIST). */}}
{{- define "tagstream.pod" -}}
{{- $values := .root.Values }}
{{- $own := get $values .service }}
{{- $name := include "tagstream.name" .root }}
{{- $ends := eq .service "trainer" }}
{{- $alone := eq .service "serve" }}
{{- $trains := or $ends $alone }}
{{- $listens := or $alone (eq .service "api") }}
{{- $hasModel := ne .service "ingest" }}
{{- $hasStore := and $hasModel (or $alone (not $values.store.url)) }}
{{- $hasSites := and $hasModel $values.sites (not $alone) }}
{{- $image := ternary $values.images.train (ternary $values.images.cuda $values.images.serve (gt (int $own.gpus) 0)) $trains }}
{{- $resources := deepCopy $own.resources }}
{{- if gt (int $own.gpus) 0 }}
  {{- $resources = merge $resources (dict "limits" (dict "nvidia.com/gpu" $own.gpus)) }}
{{- end }}
{{- $secrets := dict "ca" $values.kafka.tls.caSecret "client" $values.kafka.tls.clientSecret "sasl" $values.kafka.sasl.secret }}
{{- if $listens }}
  {{- if not $values.api.allowAnonymous }}
    {{- $_ := set $secrets "api" (required "set api.tokenSecret, or api.allowAnonymous" $values.api.tokenSecret) }}
  {{- end }}
  {{- $_ := set $secrets "admin" $values.api.adminTokenSecret }}
  {{- range $site, $tokens := $values.sites }}
    {{- if and $alone $tokens }}
      {{- fail "with serve.enabled a site has only a name: its tokens are files in its folder" }}
    {{- end }}
    {{- $_ = set $secrets (print "token-" $site) $tokens.tokenSecret }}
    {{- $_ = set $secrets (print "admin-" $site) $tokens.adminTokenSecret }}
  {{- end }}
{{- end -}}
metadata:
  labels:
    {{- include "tagstream.labels" .root | nindent 4 }}
    app.kubernetes.io/component: {{ .service }}
  {{- if $hasSites }}
  # The file is read once, so a change of sites must replace the pod.
  annotations: {checksum/sites: {{ include (print .root.Template.BasePath "/sites.yaml") .root | sha256sum | quote }}}
  {{- end }}
spec:
  restartPolicy: {{ ternary "Never" "Always" $ends }}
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
        {{- if $listens }}
        - {name: http, containerPort: 8000}
        {{- end }}
      {{- if not $ends }}
      startupProbe:
        httpGet: {path: /healthz, port: metrics}
        periodSeconds: 2
        failureThreshold: 90
      livenessProbe:
        httpGet: {path: /healthz, port: metrics}
        timeoutSeconds: 5
      readinessProbe:
        {{- /* `serve` must take decisions before it has a model. */}}
        httpGet: {{ ternary "{path: /healthz, port: http}" "{path: /readyz, port: metrics}" $alone }}
        periodSeconds: 5
        timeoutSeconds: 5
      {{- end }}
      {{- if $listens }}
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
        {{- if $hasStore }}
        - {name: store, mountPath: /var/lib/tagstream, readOnly: {{ not $trains }}}
        {{- end }}
        {{- if $trains }}
        - {name: cache, mountPath: /var/cache/tagstream}
        {{- end }}
        {{- if $hasSites }}
        - {name: sites, mountPath: /etc/tagstream/sites, readOnly: true}
        {{- end }}
        {{- range $volume, $secret := $secrets }}
        {{- if $secret }}
        - {name: {{ $volume }}, mountPath: /etc/tagstream/{{ $volume }}, readOnly: true}
        {{- end }}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- if $hasStore }}
    - name: store
      persistentVolumeClaim: {claimName: {{ ternary (print $name "-folders") ($values.store.existingClaim | default (print $name "-store")) $alone | quote }}}
    {{- end }}
    {{- if $trains }}
    - name: cache
      {{- if and $values.trainer.enabled $values.trainer.cache.size }}
      persistentVolumeClaim: {claimName: {{ $name }}-cache}
      {{- else }}
      emptyDir: {}
      {{- end }}
    {{- end }}
    {{- if $hasSites }}
    - name: sites
      configMap: {name: {{ $name }}-sites}
    {{- end }}
    {{- range $volume, $secret := $secrets }}
    {{- if $secret }}
    - name: {{ $volume }}
      secret: {secretName: {{ $secret | quote }}}
    {{- end }}
    {{- end }}
{{- end }}
