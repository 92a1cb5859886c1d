apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tokenyard
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tokenyard
