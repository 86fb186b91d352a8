apiVersion: platform.example.org/v1alpha1
kind: Network
metadata:
  name: prod
  namespace: default
spec:
  region: eu-west-1
  subnets:
    a: 10.0.1.0/24
    b: 10.0.2.0/24
