// Feature flags as a ConfigMap. The node's object is YAML text.
package flags

import (
	"encoding/yaml"
	"strings"
)

#API: {group: "platform.example.org", kind: "FlagSet", version: "v1alpha1"}

#Input: {
	// The ConfigMap's name. It defaults to the XR's.
	name: string & =~"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$" & strings.MaxRunes(253)

	// Whether each feature is on.
	flags: [string]: bool
}

input: #Input

graph: nodes: [{
	id: "flags"
	object: yaml.Marshal({
		apiVersion: "v1"
		kind:       "ConfigMap"
		metadata: name: input.name
		data: {for flag, enabled in input.flags {(flag): "\(enabled)"}}
	})
}]
