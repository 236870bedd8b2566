{{- $given := .Values.secrets }}
{{- $fresh := dict }}
{{- if ne (empty $given.nodeTls) (empty $given.adminTls) }}
  {{- fail "name both secrets.nodeTls and secrets.adminTls, or neither" }}
{{- end }}
{{- if not $given.nodeTls }}
  {{- /* The authority's key is not kept, so nobody can issue more. */}}
  {{- $ca := genCA "Reckon" 3650 }}
  {{- $hosts := prepend .Values.extraDnsNames (print "*." (include "reckon.domain" .)) }}
  {{- range .Values.extraDnsNames }}
    {{- if has . $.Values.access.admin }}
      {{- fail (printf "%s among extraDnsNames would give every node the admin role" .) }}
    {{- end }}
  {{- end }}
  {{- range append $hosts "reckon-node" }}
    {{- if has . $.Values.access.repair }}
      {{- fail (printf "%s in access.repair would let every node write to the others" .) }}
    {{- end }}
  {{- end }}
  {{- $node := genSignedCert "reckon-node" nil $hosts 1825 $ca }}
  {{- $admin := genSignedCert "reckon-admin" nil nil 1825 $ca }}
  {{- range $key, $pair := dict "nodeTls" $node "adminTls" $admin }}
    {{- $_ := set $fresh $key (dict "ca.crt" $ca.Cert "tls.crt" $pair.Cert "tls.key" $pair.Key) }}
  {{- end }}
{{- end }}
{{- if not $given.seed }}
  {{- $_ := set $fresh "seed" (dict "seed" (randBytes 32 | sha256sum | trunc 32)) }}
{{- end }}
{{- if and .Values.statefulSets (not $given.postgres) }}
  {{- $_ := set $fresh "postgres" (dict "postgres" (randAlphaNum 32) "replicator" (randAlphaNum 32) "reckon" (randAlphaNum 32)) }}
{{- end }}

{{- range $key, $files := $fresh }}
{{- $name := include "reckon.secret" (list $ $key) }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "reckon.labels" $ | nindent 4 }}
  {{- if eq $key "postgres" }}
  {{- /* The data outlives the release, and so must its passwords. */}}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
data:
  {{- $kept := (lookup "v1" "Secret" $.Release.Namespace $name).data | default dict }}
  {{- range $file, $content := $files }}
  {{ $file }}: {{ get $kept $file | default (b64enc $content) | quote }}
  {{- end }}
{{- end }}
