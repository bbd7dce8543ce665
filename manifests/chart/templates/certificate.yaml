{{- if eq .Values.certificates.mode "cert-manager" }}
{{- if not .Values.certificates.issuerRef }}
# An authority that outlives the certificates lets them be renewed without a gap in trust.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: coppice-self-signed
  namespace: {{ .Release.Namespace | quote }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: coppice-ca
  namespace: {{ .Release.Namespace | quote }}
spec:
  isCA: true
  commonName: coppice-ca
  duration: 87600h
  secretName: coppice-ca
  issuerRef: {name: coppice-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: coppice-ca
  namespace: {{ .Release.Namespace | quote }}
spec:
  ca: {secretName: coppice-ca}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: coppice-webhooks
  namespace: {{ .Release.Namespace | quote }}
spec:
  dnsNames: [coppice-webhooks.{{ .Release.Namespace }}.svc, coppice-controller.{{ .Release.Namespace }}.svc]
  secretName: coppice-webhooks-tls
  issuerRef:
    {{- .Values.certificates.issuerRef | default (dict "name" "coppice-ca") | toYaml | nindent 4 }}
{{- end }}
