apiVersion: platform.example.org/v1alpha1
kind: WebService
metadata:
  namespace: default
  name: from-a-form
spec:
  image: nginx:1.27
  port: 8080
  replicas: 1
