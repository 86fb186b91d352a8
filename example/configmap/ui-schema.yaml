uiSpecVersion: 0.3
uiSpec:
- title: Features
  items:
  - title: Name
    description: It also names the ConfigMap.
    path: .metadata.name
    controlType: singleInput
    type: string
    validation:
    - maxLength: 63
  - title: Gift cards
    description: Customers can pay with a gift card.
    path: .spec.flags.giftCards
    controlType: checkbox
    type: boolean
    default: false
  - title: One-click checkout
    description: Returning customers skip the basket.
    path: .spec.flags.oneClick
    controlType: checkbox
    type: boolean
    default: false
