{{ if .Values.login }}
apiVersion: v1
kind: Secret
metadata:
  name: login
  annotations:
    helm.sh/hook: pre-install
{{ end }}
