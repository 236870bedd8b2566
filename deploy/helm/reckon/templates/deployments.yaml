{{- $release := include "reckon.name" . }}
{{- range $name, $deployment := .Values.deployments }}
{{- $node := dict "root" $ "name" $name "url" $deployment.url "secret" $deployment.secret "repair" $deployment.repair }}
---
{{ include "reckon.configMap" $node }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $release }}-{{ $name }}
  labels: {{- include "reckon.labels" $ | nindent 4 }}
  {{- if $deployment.repair }}
  {{- /* It holds the undo logs. */}}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
spec: {{- include "reckon.claim" $.Values.state | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $release }}-{{ $name }}
  labels: {{- include "reckon.labels" $ | nindent 4 }}
spec:
  {{- /* One daemon uses a state folder at a time. */}}
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "reckon.selector" $node | nindent 6 }}
  template:
    metadata: {{- include "reckon.podMetadata" $node | nindent 6 }}
    spec:
      {{- include "reckon.podSettings" $ | nindent 6 }}
      hostname: {{ $release }}-{{ $name }}
      subdomain: {{ $release }}
      containers: {{- include "reckon.container" $node | nindent 8 }}
      volumes:
        {{- include "reckon.volumes" $node | nindent 8 }}
        - name: state
          persistentVolumeClaim: {claimName: {{ $release }}-{{ $name }}}
{{- end }}
