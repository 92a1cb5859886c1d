apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: tokenyard
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: tokenyard
  minReplicas: 2
  maxReplicas: 20
  metrics:
    # A worker's event loop is full at one core, which is what a pod requests.
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 60
