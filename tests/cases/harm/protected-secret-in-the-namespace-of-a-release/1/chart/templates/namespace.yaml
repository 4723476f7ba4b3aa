{{ if .Values.namespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: keys
{{ end }}
