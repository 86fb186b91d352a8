apiVersion: platform.example.org/v1alpha1
kind: FlagSet
metadata:
  name: from-a-form
  namespace: default
spec:
  flags:
    giftCards: true
    oneClick: false
