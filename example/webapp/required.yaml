apiVersion: v1
kind: Secret
metadata:
  name: shop-password
  namespace: default
data:
  password: b25seS1hbi1leGFtcGxl
