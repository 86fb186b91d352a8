apiVersion: platform.example.org/v1alpha1
kind: ScheduledTask
metadata:
  name: from-a-form
  namespace: default
spec:
  image: busybox:1.37
  schedule: "@daily"
