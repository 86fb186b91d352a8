apiVersion: platform.example.org/v1alpha1
kind: Team
metadata:
  name: from-a-form
spec:
  pods: 20
