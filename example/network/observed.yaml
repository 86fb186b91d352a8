# The VPC as it looks once AWS has created it.
apiVersion: ec2.aws.m.upbound.io/v1beta1
kind: VPC
metadata:
  name: prod-vpc
  namespace: default
  annotations:
    crossplane.io/composition-resource-name: vpc
spec:
  forProvider:
    region: eu-west-1
    cidrBlock: 10.0.0.0/16
status:
  atProvider:
    id: vpc-0a1b2c3d
  conditions:
  - type: Ready
    status: "True"
