{{/* What the Pods have in common. */}}

{{- define "reckon.labels" -}}
app.kubernetes.io/name: reckon
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes root and name. */}}
{{- define "reckon.selector" -}}
{{ include "reckon.labels" .root }}
app.kubernetes.io/component: daemon
reckon/workload: {{ .name | quote }}
{{- end }}

{{/* Takes the root and a key of `secrets`. */}}
{{- define "reckon.secret" -}}
{{- $root := first . -}}
{{ get $root.Values.secrets (last .) | default (printf "%s-%s" (include "reckon.name" $root) (kebabcase (last .))) }}
{{- end }}

{{- define "reckon.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{/* Takes a user id. */}}
{{- define "reckon.confined" -}}
securityContext:
  runAsUser: {{ . }}
  runAsGroup: {{ . }}
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "reckon.podSettings" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{- define "reckon.podIndex" -}}
- name: POD_INDEX
  valueFrom:
    fieldRef:
      fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
{{- end }}

{{/* Takes size and storageClass. */}}
{{- define "reckon.claim" -}}
accessModes: [ReadWriteOnce]
resources:
  requests: {storage: {{ .size | quote }}}
{{- with .storageClass }}
storageClassName: {{ quote . }}
{{- end }}
{{- end }}

{{/* This and the rest take root, name, url, secret and repair; and sidecar, if it is one. */}}
{{- define "reckon.configMap" -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "reckon.name" .root }}-{{ .name }}-config
  labels: {{- include "reckon.labels" .root | nindent 4 }}
data:
  reckon.toml: | {{- include "reckon.config" . | nindent 4 }}
{{- end }}

{{- define "reckon.podMetadata" -}}
labels: {{- include "reckon.selector" . | nindent 2 }}
annotations:
  {{- /* A changed config must not restart a database. */}}
  {{- if not .sidecar }}
  {{- $values := .root.Values }}
  {{- $needsRestart := empty $values.autoReload | ternary (include "reckon.config" .) (omit $values.config "jobs" | toJson) }}
  checksum/config: {{ sha256sum $needsRestart | quote }}
  {{- end }}
  {{- with .root.Values.podAnnotations }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}

{{- define "reckon.container" -}}
- name: reckon
  {{- include "reckon.image" .root | nindent 2 }}
  {{- include "reckon.confined" 10001 | nindent 2 }}
  args:
    - --config=/etc/reckon/config/reckon.toml
    {{- if .root.Values.autoReload }}
    - --watch
    {{- end }}
    {{- if .sidecar }}
    - --node={{ .name }}-$(POD_INDEX)
    {{- end }}
  {{- if .sidecar }}
  restartPolicy: Always
  env: {{- include "reckon.podIndex" . | nindent 4 }}
  {{- else }}
  {{- /* In a sidecar, this or a startup probe would hold the database back. */}}
  readinessProbe:
    httpGet: {path: /healthz, port: metrics}
    timeoutSeconds: 5
  {{- end }}
  livenessProbe:
    httpGet: {path: /healthz, port: metrics}
    periodSeconds: 30
    timeoutSeconds: 10
    failureThreshold: 10
  ports:
    - {name: grpc, containerPort: 7070}
    - {name: metrics, containerPort: 9464}
  resources: {{ toJson .root.Values.resources }}
  volumeMounts:
    - {name: config, mountPath: /etc/reckon/config, readOnly: true}
    - {name: tls, mountPath: /etc/reckon/tls, readOnly: true}
    - {name: seed, mountPath: /etc/reckon/seed, readOnly: true}
    {{- if .secret }}
    - {name: database, mountPath: /etc/reckon/database, readOnly: true}
    {{- end }}
    {{- if (.repair).secret }}
    - {name: repair, mountPath: /etc/reckon/repair, readOnly: true}
    {{- end }}
    - {name: state, mountPath: /var/lib/reckon}
    - {name: run, mountPath: /run/reckon}
    {{- if .sidecar }}
    - {name: postgres-socket, mountPath: /var/run/postgresql}
    {{- end }}
{{- end }}

{{- define "reckon.volumes" -}}
- name: config
  configMap: {name: {{ include "reckon.name" .root }}-{{ .name }}-config}
- name: tls
  secret: {secretName: {{ include "reckon.secret" (list .root "nodeTls") }}, defaultMode: 0440}
- name: seed
  secret: {secretName: {{ include "reckon.secret" (list .root "seed") }}, defaultMode: 0440}
{{- if .secret }}
- name: database
  secret:
    secretName: {{ .secret }}
    defaultMode: 0440
    {{- if .sidecar }}
    items: [{key: reckon, path: password}]
    {{- end }}
{{- end }}
{{- with (.repair).secret }}
- name: repair
  secret: {secretName: {{ . }}, defaultMode: 0440}
{{- end }}
- name: run
  emptyDir: {}
{{- end }}
