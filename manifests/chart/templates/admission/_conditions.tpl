{{/* Pieces of CEL that the webhooks and the admission policies share. */}}

{{/* Takes a list of terms, and puts each on a line of its own. */}}
{{- define "guard.anyOf" -}}
({{ join "\n|| " . | replace "\n" "\n  " }})
{{- end }}

{{/* Takes a list of users, each of which may begin or end in a star. */}}
{{- define "guard.userIn" -}}
{{- $terms := list }}
{{- range . }}
{{- $test := printf " == %s" (toJson .) }}
{{- if hasSuffix "*" . }}
{{- $test = printf ".startsWith(%s)" (trimSuffix "*" . | toJson) }}
{{- else if hasPrefix "*" . }}
{{- $test = printf ".endsWith(%s)" (trimPrefix "*" . | toJson) }}
{{- end }}
{{- $terms = append $terms (print "request.userInfo.username" $test) }}
{{- end }}
{{- include "guard.anyOf" $terms }}
{{- end }}

{{/* Empty for an empty list. */}}
{{- define "guard.userNotIn" -}}
{{ if . }}!{{ include "guard.userIn" . }}{{ end }}
{{- end }}

{{/* Takes the root context and a webhook's name. Gives the requests that go to that webhook's twin. */}}
{{- define "guard.failsClosed" -}}
{{- $root := first . }}
{{- $all := (include "guard.generated" $root | fromYaml).failClosed }}
{{- $condition := tpl (get (ternary $all.strict $all.default $root.Values.strict) (last .)) $root }}
{{- with $root.Values.exemptUsers }}
{{- $condition = printf "%s\n  && %s)" (trimSuffix ")" $condition) (include "guard.userNotIn" . | replace "\n" "\n  ") }}
{{- end }}
{{- $condition }}
{{- end }}

{{- define "guard.override" -}}
{{ . }}.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii()
{{- end }}

{{- define "guard.isMatch" -}}
oldObject.?status.?state.orValue('') in ['Allocated', 'Reserved']
{{- end }}

{{- define "guard.isEmpty" -}}
oldObject.?spec.?replicas.orValue(0) + oldObject.?status.?replicas.orValue(0) == 0
{{- end }}
