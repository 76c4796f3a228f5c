{{- if and .Values.trainer.enabled (not .Values.serve.enabled) }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "tagstream.name" . }}-trainer
  labels:
    {{- include "tagstream.labels" . | nindent 4 }}
spec:
  schedule: {{ .Values.trainer.schedule | quote }}
  suspend: {{ .Values.trainer.suspend }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: {{ int .Values.trainer.deadlineSeconds }}
      # 3 is the gate's rejection, which another try would not change.
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes: {containerName: trainer, operator: In, values: [3]}
      template:
        {{- include "tagstream.pod" (dict "root" . "service" "trainer" "args" (list "trainer" "--once")) | nindent 8 }}
{{- end }}
