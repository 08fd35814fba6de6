{{- if eq (include "guard.port" .) (include "guard.opsPort" .) }}
{{- fail "port and opsPort must differ" }}
{{- end -}}
{{- $mounts := or .Values.certManager.enabled .Values.clientCaConfigMap -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "guard.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      {{- if .Values.hostNetwork }}
      # A surge pod would need a node where the ports are free, and there may be none.
      maxSurge: 0
      maxUnavailable: 1
      {{- else }}
      maxSurge: 1
      maxUnavailable: 0
      {{- end }}
  selector:
    matchLabels:
      {{- include "guard.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- mergeOverwrite (deepCopy .Values.podLabels) (include "guard.labels" . | fromYaml) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: agones-guard
      # Otherwise the kubelet puts tcp://... in AGONES_GUARD_PORT.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      securityContext: {{ include "guard.whatIsSet" .Values.podSecurityContext }}
      # Zones are left to the affinity: the scheduler ignores every such constraint on a node that lacks one's key.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "guard.selector" . | nindent 14 }}
      affinity: {{ include "guard.whatIsSet" .Values.affinity }}
      containers:
        - name: agones-guard
          {{- /* A number from a values file is a float, which would print as 2.0261227e+07. */}}
          {{- $tag := .Values.image.tag }}
          {{- if or (kindIs "float64" $tag) (kindIs "int64" $tag) }}{{ $tag = toString (int64 $tag) }}{{ end }}
          image: {{ printf "%s:%s" .Values.image.repository ($tag | default .Chart.AppVersion) | printf "%[2]s%[1]s" (ternary (print "@" .Values.image.digest) "" (not (empty .Values.image.digest))) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --mode={{ .Values.mode }}
            {{- range $rule := (include "guard.generated" . | fromYaml).rules }}
            {{- with get $.Values (print $rule.name "Mode") }}
            - --{{ $rule.name }}-mode={{ . }}
            {{- end }}
            {{- end }}
            {{- range .Values.exemptUsers }}
            {{- /* The kubelet would expand $(NAME). */}}
            - {{ print "--exempt-user=" . | replace "$" "$$" | quote }}
            {{- end }}
            {{- if .Values.keepReplicas }}
            - --keep-replicas
            {{- end }}
            {{- if .Values.strict }}
            - --strict
            {{- end }}
            - --own-namespace={{ .Release.Namespace }}
            - --agones-namespace={{ .Values.controllerAccount.namespace }}
            {{- if ne .Values.logLevel "info" }}
            - --log-level={{ .Values.logLevel }}
            {{- end }}
            {{- if ne (include "guard.port" .) "10250" }}
            - --port={{ include "guard.port" . }}
            {{- end }}
            {{- if ne (include "guard.opsPort" .) "8080" }}
            - --ops-port={{ include "guard.opsPort" . }}
            {{- end }}
            {{- if .Values.certManager.enabled }}
            - --tls-cert-file=/etc/agones-guard/tls/tls.crt
            - --tls-key-file=/etc/agones-guard/tls/tls.key
            {{- end }}
            {{- if .Values.clientCaConfigMap }}
            - --client-ca-file=/etc/agones-guard/client-ca/ca.crt
            {{- end }}
          ports:
            - name: https
              containerPort: {{ include "guard.port" . }}
            - name: ops
              containerPort: {{ include "guard.opsPort" . }}
          startupProbe:
            httpGet: { path: /healthz, port: ops }
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: ops }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: { path: /healthz, port: ops }
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{ include "guard.whatIsSet" .Values.securityContext }}
          {{- with .Values.extraEnv }}
          env: {{ toJson . }}
          {{- end }}
      {{- if $mounts }}
          volumeMounts:
            {{- if .Values.certManager.enabled }}
            - { name: tls, mountPath: /etc/agones-guard/tls, readOnly: true }
            {{- end }}
            {{- if .Values.clientCaConfigMap }}
            - { name: client-ca, mountPath: /etc/agones-guard/client-ca, readOnly: true }
            {{- end }}
      volumes:
        {{- if .Values.certManager.enabled }}
        - name: tls
          secret:
            secretName: agones-guard-cert-manager
        {{- end }}
        {{- with .Values.clientCaConfigMap }}
        - name: client-ca
          configMap:
            name: {{ . | quote }}
        {{- end }}
      {{- end }}
