{{/* Who the nodes are, and the config that tells each about the others. */}}

{{- define "reckon.name" -}}
{{ contains "reckon" .Release.Name | ternary .Release.Name (print .Release.Name "-reckon") }}
{{- end }}

{{- define "reckon.domain" -}}
{{ include "reckon.name" . }}.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end }}

{{/* As JSON: `copies` gives each copy's addresses, and `entry` the one that the CronJob calls. */}}
{{- define "reckon.fleet" -}}
{{- $nodes := list }}
{{- range $name, $set := .Values.statefulSets }}
  {{- if hasKey $.Values.deployments $name }}
    {{- fail (printf "%s names both a StatefulSet and a Deployment" $name) }}
  {{- end }}
  {{- range until (int (or $set.replicas $set.shards)) }}
    {{- $shardOf := hasKey $set "shards" | ternary $name "" }}
    {{- $nodes = append $nodes (dict "name" (printf "%s-%d" $name .) "shardOf" $shardOf "repair" $set.repair) }}
  {{- end }}
{{- end }}
{{- range $name, $deployment := .Values.deployments }}
  {{- $nodes = append $nodes (dict "name" $name "shardOf" $deployment.shardOf "repair" $deployment.repair) }}
{{- end }}
{{- if not $nodes }}{{ fail "name a database under statefulSets or deployments" }}{{ end }}

{{- $copies := deepCopy .Values.peers }}
{{- $taken := keys $copies }}
{{- $shards := dict }}
{{- $entry := "" }}
{{- range $nodes }}
  {{- $address := printf "%s-%s.%s:7070" (include "reckon.name" $) .name (include "reckon.domain" $) }}
  {{- $taken = append $taken .name }}
  {{- if .shardOf }}
    {{- if .repair }}{{ fail (printf "%s is a shard, which cannot be repaired" .name) }}{{ end }}
    {{- $_ := set $shards .shardOf (append (get $shards .shardOf | default list) $address) }}
  {{- else }}
    {{- $_ := set $copies .name $address }}
  {{- end }}
  {{- if or (not $entry) (eq .name $.Values.source) }}{{ $entry = $address }}{{ end }}
{{- end }}
{{- $taken = concat $taken (keys $shards) }}
{{- if ne (len $taken) (len (uniq $taken)) }}
  {{- fail (printf "a name is used twice among %s" (sortAlpha $taken | join ", ")) }}
{{- end }}
{{- $copies = merge $copies $shards }}
{{- if and (not (hasKey $copies .Values.source)) (or $shards (ne .Values.source "auto")) }}
  {{- fail (printf "source must be one of %s" (keys $copies | sortAlpha | join ", ")) }}
{{- end }}
{{- dict "copies" $copies "entry" $entry | toJson }}
{{- end }}

{{/* One TOML value. toToml would write Helm's numbers as floats. */}}
{{- define "reckon.toml" -}}
{{- if kindIs "map" . }}
  {{- $pairs := list }}
  {{- range $key, $value := . }}
    {{- $pairs = append $pairs (printf "%s = %s" (toJson $key) (include "reckon.toml" $value)) }}
  {{- end }}
  {{- printf "{ %s }" (join ", " $pairs) }}
{{- else }}
  {{- toJson . }}
{{- end }}
{{- end }}

{{- define "reckon.settings" -}}
{{- range $key, $value := . }}
{{ regexMatch "^[\\w-]+$" $key | ternary $key (toJson $key) }} = {{ include "reckon.toml" $value }}
{{- end }}
{{- end }}

{{/* Takes root, name, url, secret and repair. */}}
{{- define "reckon.config" -}}
{{- $values := .root.Values -}}
node = {{ toJson .name }}
state_dir = "/var/lib/reckon/state"
listen = ["unix:/run/reckon/reckon.sock", "[::]:7070"]
metrics = "[::]:9464"
seed_file = "/etc/reckon/seed/seed"
{{- include "reckon.settings" $values.config }}

[tls]
ca = "/etc/reckon/tls/ca.crt"
cert = "/etc/reckon/tls/tls.crt"
key = "/etc/reckon/tls/tls.key"

[access]
{{- include "reckon.settings" $values.access }}

[peers]
{{- include "reckon.settings" (include "reckon.fleet" .root | fromJson).copies }}
{{- range $name, $dataset := $values.datasets }}

[datasets.{{ $name }}]
url = {{ toJson $.url }}
{{- if $.secret }}
password_file = "/etc/reckon/database/password"
{{- end }}
{{- with $.repair }}
repair_url = {{ toJson .url }}
{{- if .secret }}
repair_password_file = "/etc/reckon/repair/password"
{{- end }}
{{- end }}
source = {{ toJson $values.source }}
{{- include "reckon.settings" $dataset }}
{{- end }}
{{- end }}
