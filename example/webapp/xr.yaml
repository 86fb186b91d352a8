apiVersion: platform.example.org/v1alpha1
kind: WebApp
metadata:
  name: shop
  namespace: default
spec:
  image: registry.example.org/shop:1.4.0
  migrate: [shop, migrate]
  database:
    passwordSecret: shop-password
