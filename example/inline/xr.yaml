apiVersion: platform.example.org/v1alpha1
kind: Team
metadata:
  name: payments
spec:
  pods: 50
