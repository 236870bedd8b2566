{{- $release := include "reckon.name" . }}
{{- $postgres := .Values.postgres }}
{{- $passwords := include "reckon.secret" (list . "postgres") }}
{{- if .Values.statefulSets }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $release }}-scripts
  labels: {{- include "reckon.labels" . | nindent 4 }}
data: {{- (.Files.Glob "files/*.sh").AsConfig | nindent 2 }}
{{- end }}
{{- range $name, $set := .Values.statefulSets }}
{{- $url := printf "postgresql://reckon@/%s?host=/var/run/postgresql" $postgres.database }}
{{- $node := dict "root" $ "name" $name "url" $url "secret" $passwords "repair" $set.repair "sidecar" true }}
---
{{ include "reckon.configMap" $node }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $release }}-{{ $name }}
  labels: {{- include "reckon.labels" $ | nindent 4 }}
spec:
  serviceName: {{ $release }}
  replicas: {{ or $set.replicas $set.shards }}
  {{- if $set.shards }}
  podManagementPolicy: Parallel
  {{- end }}
  selector:
    matchLabels: {{- include "reckon.selector" $node | nindent 6 }}
  template:
    metadata: {{- include "reckon.podMetadata" $node | nindent 6 }}
    spec:
      {{- include "reckon.podSettings" $ | nindent 6 }}
      terminationGracePeriodSeconds: 120
      initContainers:
        {{- if $set.replicas }}
        - name: clone-primary
          image: {{ quote $postgres.image }}
          {{- include "reckon.confined" 999 | nindent 10 }}
          command: [/etc/postgres/scripts/clone-primary.sh]
          env:
            {{- include "reckon.podIndex" $ | nindent 12 }}
            - {name: PGDATA, value: /data/postgres}
            - {name: PRIMARY, value: {{ $release }}-{{ $name }}-0.{{ include "reckon.domain" $ }}}
          resources: {{ toJson $postgres.resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: passwords, mountPath: /etc/postgres/passwords, readOnly: true}
            - {name: scripts, mountPath: /etc/postgres/scripts, readOnly: true}
        {{- end }}
        {{- include "reckon.container" $node | nindent 8 }}
      containers:
        - name: postgres
          image: {{ quote $postgres.image }}
          {{- include "reckon.confined" 999 | nindent 10 }}
          args:
            - postgres
            {{- range $key, $value := $postgres.settings }}
            - {{ printf "--%s=%s" $key (kindIs "string" $value | ternary $value (toJson $value)) | quote }}
            {{- end }}
          env:
            - {name: PGDATA, value: /data/postgres}
            - {name: POSTGRES_DB, value: {{ quote $postgres.database }}}
            - {name: POSTGRES_PASSWORD_FILE, value: /etc/postgres/passwords/postgres}
            {{- /* The image would trust the socket, and so make the sidecar a superuser. */}}
            - {name: POSTGRES_INITDB_ARGS, value: --auth=scram-sha-256 --data-checksums}
          ports:
            - {name: postgres, containerPort: 5432}
          readinessProbe:
            exec:
              command: [pg_isready, --host, 127.0.0.1, --username, postgres]
            timeoutSeconds: 5
          resources: {{ toJson $postgres.resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: passwords, mountPath: /etc/postgres/passwords, readOnly: true}
            - name: scripts
              mountPath: /docker-entrypoint-initdb.d/create-roles.sh
              subPath: create-roles.sh
              readOnly: true
            - {name: postgres-socket, mountPath: /var/run/postgresql}
            - {name: postgres-tmp, mountPath: /tmp}
      volumes:
        {{- include "reckon.volumes" $node | nindent 8 }}
        - name: passwords
          secret: {secretName: {{ $passwords }}, defaultMode: 0440}
        - name: scripts
          configMap: {name: {{ $release }}-scripts, defaultMode: 0555}
        - name: postgres-socket
          emptyDir: {}
        - name: postgres-tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {{- include "reckon.claim" $postgres | nindent 8 }}
    {{- /* Apart from the data, so that Reckon cannot fill the database's disk. */}}
    - metadata: {name: state}
      spec: {{- include "reckon.claim" $.Values.state | nindent 8 }}
{{- end }}
