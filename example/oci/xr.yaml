apiVersion: platform.example.org/v1alpha1
kind: ScheduledTask
metadata:
  name: report
  namespace: default
spec:
  image: busybox:1.37
  schedule: "0 6 * * 1"
  args: [echo, good morning]
