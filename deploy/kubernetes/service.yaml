apiVersion: v1
kind: Service
metadata:
  name: tokenyard
spec:
  selector:
    app.kubernetes.io/name: tokenyard
  ports:
    - name: http
      port: 8000
      targetPort: http
