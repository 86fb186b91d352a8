package hello

// The XR's type. function-cuegraph xrd makes the XRD from this file.
#API: {group: "platform.example.org", kind: "Hello", version: "v1alpha1"}

// The XR's spec.
#Input: {
	// The name of the Deployment and the Service. It defaults to the XR's.
	name: string & =~"^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$"

	// The container image to run.
	image: string & !=""

	// The port that the container listens on.
	port: int & >=1 & <=65535 | *8080

	// How many pods to run.
	replicas: int & >=0 & <=20 | *1
}

// The XR's status.
#Status: {
	// Where the app answers inside the cluster.
	url?: string
}
