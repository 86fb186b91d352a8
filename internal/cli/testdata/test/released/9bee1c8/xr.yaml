apiVersion: platform.example.org/v1alpha1
kind: Hello
metadata:
  name: hello
  namespace: default
spec:
  image: nginx:1.27
  port: 80
