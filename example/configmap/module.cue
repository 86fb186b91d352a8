// Feature flags as a ConfigMap. The node's object is YAML text.
package flags

import "encoding/yaml"

#API: {group: "platform.example.org", kind: "FlagSet", version: "v1alpha1"}

#Input: {
	// The ConfigMap's name. It defaults to the XR's.
	name: string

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
