package object

// LegacyFields returns the fields that Crossplane adds to the spec of a legacy XR. Other XRs have
// spec.crossplane.
func LegacyFields() []string {
	return []string{
		"compositionRef", "compositionSelector", "compositionRevisionRef", "compositionRevisionSelector",
		"compositionUpdatePolicy", "compositeDeletePolicy", "claimRef", "resourceRefs", "environmentConfigRefs",
		"writeConnectionSecretToRef", "publishConnectionDetailsTo",
	}
}
