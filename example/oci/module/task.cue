// A CronJob with a ServiceAccount of its own. This module has the second shape, #Render.
package scheduledtask

#API: {group: "platform.example.org", kind: "ScheduledTask", version: "v1alpha1"}

#Render: {
	input: {
		metadata: {name: string, namespace: string}
		spec: {
			// The container image to run.
			image: string & !=""

			// When to run it, in cron's format.
			schedule: string | *"@daily"

			// The container's arguments.
			args: [...string]
		}
	}

	output: {
		violations: [
			if input.spec.image =~ ":latest$" {
				path:     "spec.image"
				message:  "the tag latest makes each run a surprise, so name a version"
				severity: "Warning"
			},
		]

		nodes: [{
			id: "account"
			object: {apiVersion: "v1", kind: "ServiceAccount", metadata: input.metadata}
		}, {
			id: "cronjob"
			dependsOn: ["account"]
			object: {
				apiVersion: "batch/v1"
				kind:       "CronJob"
				metadata:   input.metadata
				spec: {
					schedule: input.spec.schedule
					jobTemplate: spec: template: spec: {
						serviceAccountName: input.metadata.name
						restartPolicy:      "OnFailure"
						containers: [{name: "task", image: input.spec.image, args: input.spec.args}]
					}
				}
			}
		}]
	}
}
