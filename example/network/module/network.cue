// A VPC with public subnets. Each resource reads the ids that AWS gave to those before it.
package network

import (
	"strings"
	"struct"
)

#API: {group: "platform.example.org", kind: "Network", version: "v1alpha1"}
#API: printerColumns: [
	{name: "REGION", type: "string", jsonPath: ".spec.region"},
	{name: "VPC", type: "string", jsonPath: ".status.vpcId"},
]

#CIDR: string & =~"^([0-9]{1,3}\\.){3}[0-9]{1,3}/[0-9]{1,2}$" & strings.MaxRunes(18)

#Input: {
	// The AWS region.
	region: string & =~"^[a-z]+(-[a-z]+)+-[0-9]$" @immutable()

	// The VPC's address range.
	cidr: #CIDR | *"10.0.0.0/16" @immutable()

	// The subnets' address ranges, by the letter of their availability zone.
	subnets: struct.MaxFields(6) & {
		@cel("self.all(zone, zone in ['a', 'b', 'c', 'd', 'e', 'f'])", message="a subnet's key must be a zone's letter, a to f")
		@cel("self.all(zone, !(zone in oldSelf) || self[zone] == oldSelf[zone])", message="a subnet's range cannot change; remove the subnet first")
		[=~"^[a-f]$"]: #CIDR
	}
}

#Status: {
	// The VPC's id in AWS.
	vpcId?: string

	// The subnets' ids in AWS.
	subnetIds?: [...string]
}

input:    #Input
observed: _

// A managed resource is ready when its Ready condition is True, so no node here needs a readyWhen.
_ec2: {
	apiVersion: "ec2.aws.m.upbound.io/v1beta1"
	spec: forProvider: region: input.region
}

_vpcId: observed.vpc.status.atProvider.id

graph: {
	orderedDeletion: true

	status: {
		vpcId: _vpcId
		subnetIds: [for zone, _ in input.subnets {observed["subnet-\(zone)"].status.atProvider.id}]
	}

	nodes: {
		vpc: object: _ec2 & {kind: "VPC", spec: forProvider: cidrBlock: input.cidr}

		gateway: {
			dependsOn: ["vpc"]
			object: _ec2 & {kind: "InternetGateway", spec: forProvider: vpcId: _vpcId}
		}

		routes: {
			dependsOn: ["vpc"]
			object: _ec2 & {kind: "RouteTable", spec: forProvider: vpcId: _vpcId}
		}

		"default-route": {
			dependsOn: ["gateway", "routes"]
			object: _ec2 & {
				kind: "Route"
				spec: forProvider: {
					destinationCidrBlock: "0.0.0.0/0"
					gatewayId:            observed.gateway.status.atProvider.id
					routeTableId:         observed.routes.status.atProvider.id
				}
			}
		}

		for zone, cidr in input.subnets {
			"subnet-\(zone)": {
				dependsOn: ["vpc"]
				object: _ec2 & {
					kind: "Subnet"
					spec: forProvider: {vpcId: _vpcId, cidrBlock: cidr, availabilityZone: input.region + zone}
				}
			}

			"association-\(zone)": {
				dependsOn: ["subnet-\(zone)", "routes"]
				object: _ec2 & {
					kind: "RouteTableAssociation"
					spec: forProvider: {
						subnetId:     observed["subnet-\(zone)"].status.atProvider.id
						routeTableId: observed.routes.status.atProvider.id
					}
				}
			}
		}
	}
}
