apiVersion: platform.example.org/v1alpha1
kind: Network
metadata:
  name: from-a-form
  namespace: default
spec:
  region: eu-west-1
  cidr: "10.0.0.0/16"
  subnets:
    b: "10.0.2.0/24"
