apiVersion: platform.example.org/v1alpha1
kind: ScheduledTask
metadata:
  namespace: default
  name: from-a-form
spec:
  image: busybox:1.37
  schedule: "@daily"
