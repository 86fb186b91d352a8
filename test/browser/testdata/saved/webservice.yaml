apiVersion: platform.example.org/v1alpha1
kind: WebService
metadata:
  name: from-a-form
  namespace: default
spec:
  image: nginx:1.27
  port: 8080
  replicas: 1
