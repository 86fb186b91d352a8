package main

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/xcrd"
	xpv1 "github.com/crossplane/crossplane/apis/v2/apiextensions/v1"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// emptyComposites returns the schemas that Crossplane makes of an XRD with no fields: an XR's for each
// scope, and a claim's.
func emptyComposites() (map[string]*extv1.JSONSchemaProps, error) {
	xrd := &xpv1.CompositeResourceDefinition{Spec: xpv1.CompositeResourceDefinitionSpec{
		// These are the defaults of the XRD's own CRD.
		DefaultCompositionUpdatePolicy: new(xpv2.UpdateAutomatic),
		DefaultCompositeDeletePolicy:   new(xpv2.CompositeDeleteBackground),

		ClaimNames: &extv1.CustomResourceDefinitionNames{Kind: "Claim", Plural: "claims"},
		Versions:   []xpv1.CompositeResourceDefinitionVersion{{Schema: &xpv1.CompositeResourceValidation{OpenAPIV3Schema: runtime.RawExtension{Raw: []byte("{}")}}}},
	}}
	claim, err := xcrd.ForCompositeResourceClaim(xrd)
	if err != nil {
		return nil, err
	}
	schemas := map[string]*extv1.JSONSchemaProps{"Claim": claim.Spec.Versions[0].Schema.OpenAPIV3Schema}
	for _, scope := range []xpv1.CompositeResourceScope{xpv1.CompositeResourceScopeNamespaced, xpv1.CompositeResourceScopeCluster, xpv1.CompositeResourceScopeLegacyCluster} {
		xrd.Spec.Scope = &scope
		crd, err := xcrd.ForCompositeResource(xrd)
		if err != nil {
			return nil, err
		}
		schemas[string(scope)] = crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	}
	return schemas, nil
}
