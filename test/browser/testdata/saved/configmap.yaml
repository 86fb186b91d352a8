apiVersion: platform.example.org/v1alpha1
kind: FlagSet
metadata:
  namespace: default
  name: from-a-form
spec:
  flags:
    giftCards: true
    oneClick: false
