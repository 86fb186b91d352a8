uiSpecVersion: 0.3
uiSpec:
- title: Module
  items:
  - title: Source
    description: Where the module comes from.
    path: .spec.cueRef.type
    controlType: singleSelect
    type: string
    enum: [oci, git, configmap, inline, embedded]
    default: oci
    validation:
    - required: true
  - title: Reference
    description: An OCI reference, a Git URL, a ConfigMap's name, the CUE text, or an embedded module's name.
    path: .spec.cueRef.ref
    controlType: textarea
    type: string
    validation:
    - required: true
  - title: Path
    description: The package's directory inside the source.
    path: .spec.cueRef.path
    controlType: singleInput
    type: string
- title: Credentials
  description: Only a private source needs them.
  items:
  - title: Name
    description: One of the step's credentials, or else a Secret.
    path: .spec.cueRef.pullSecretRef.name
    controlType: singleInput
    type: string
  - title: Namespace
    description: The Secret's namespace; by default the XR's.
    path: .spec.cueRef.pullSecretRef.namespace
    controlType: singleInput
    type: string
