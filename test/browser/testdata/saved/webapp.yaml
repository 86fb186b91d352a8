apiVersion: platform.example.org/v1alpha1
kind: WebApp
metadata:
  name: from-a-form
  namespace: default
spec:
  image: shop:1.0
  port: 8080
  replicas: 2
  migrate:
    - npm
    - run
    - migrate
  database:
    passwordSecret: shop-password
    storage: "1Gi"
    image: postgres:17
