package ready

import (
	"testing"
	"time"

	"github.com/functioncuegraph/function-cuegraph/internal/object"
)

func TestCheck(t *testing.T) {
	const (
		deployment = "apiVersion: apps/v1, kind: Deployment, "
		custom     = "apiVersion: db.example.org/v1, kind: Instance, "
		old        = "creationTimestamp: '2030-01-01T00:00:00Z'"
	)
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	auto := []Predicate{{Type: Auto}}
	available := []Predicate{{Type: DeploymentAvailable, Timeout: time.Hour}}
	field := func(want any, path ...string) []Predicate {
		p := Predicate{Type: FieldMatch, FieldPath: path}
		if want != nil {
			p.Want = object.New(map[string]any{"value": want})
		}
		return []Predicate{p}
	}

	for name, c := range map[string]struct {
		predicates []Predicate
		live       string
		want       Verdict
	}{
		"exists needs nothing":        {[]Predicate{{Type: Exists}}, custom, Verdict{}},
		"nothing deleted is ready":    {[]Predicate{{Type: Exists}}, "metadata: {deletionTimestamp: x}", Verdict{Waiting, "is being deleted"}},
		"available":                   {available, "status: {conditions: [{type: Available, status: 'True'}]}", Verdict{}},
		"unavailable gives a reason":  {available, "status: {conditions: [{type: Available, status: 'False', reason: Few}]}", Verdict{Waiting, "Available is False (Few)"}},
		"an old status":               {available, "metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Available, status: 'True'}]}", Verdict{Waiting, "its status is for an older generation"}},
		"an old condition":            {auto, custom + "metadata: {generation: 2}, status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", Verdict{Waiting, "Ready is for an older generation"}},
		"timeout from creation":       {available, "metadata: {" + old + "}", Verdict{TimedOut, "not ready within its timeout of 1h0m0s: has no Available condition yet"}},
		"timeout from the transition": {available, "metadata: {" + old + "}, status: {conditions: [{type: Available, status: 'False', lastTransitionTime: '2030-01-01T11:30:00Z'}]}", Verdict{Waiting, "Available is False"}},
		"timeout from the last apply": {available, "metadata: {" + old + ", generation: 2, managedFields: [{time: '2030-01-01T11:59:00Z'}]}, status: {observedGeneration: 1}", Verdict{Waiting, "its status is for an older generation"}},
		"a condition may be False":    {[]Predicate{{Type: ConditionMatch, ConditionType: "Degraded", ConditionStatus: "False"}}, "status: {conditions: [{type: Degraded, status: 'False'}]}", Verdict{}},
		"all of a list":               {append(field(nil, "a"), field(nil, "b")...), "a: 1", Verdict{Waiting, "b is not set"}},
		"a field equals":              {field(2, "a", "0"), "a: [2]", Verdict{}},
		"a false field is present":    {field(nil, "a"), "a: false", Verdict{}},
		"a field differs":             {field("Up", "a"), "a: Down", Verdict{Waiting, "a is Down, which is not readyWhen.value"}},
		"a field's type differs":      {field("2", "a"), "a: 2", Verdict{Waiting, "a has another type than readyWhen.value"}},
		"a Secret's field is unsaid":  {field("x", "a"), "apiVersion: v1, kind: Secret, a: hunter", Verdict{Waiting, "a does not equal readyWhen.value"}},
		"an expression":               {[]Predicate{{Type: Expression, Unmet: "readyWhen is false"}}, custom, Verdict{Waiting, "readyWhen is false"}},

		"rollout done":          {auto, deployment + "spec: {replicas: 2}, status: {replicas: 2, updatedReplicas: 2, availableReplicas: 2}", Verdict{}},
		"rollout with old pods": {auto, deployment + "spec: {replicas: 2}, status: {replicas: 3, updatedReplicas: 2, availableReplicas: 2}", Verdict{Waiting, "1 old pods remain"}},
		"rollout not begun":     {auto, deployment, Verdict{Waiting, "0 of 1 pods are updated"}},
		"rollout past deadline": {available, deployment + "status: {conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]}", Verdict{Failed, "the rollout is past its deadline (ProgressDeadlineExceeded)"}},
		"StatefulSet updating":  {auto, "apiVersion: apps/v1, kind: StatefulSet, status: {readyReplicas: 1, currentRevision: a, updateRevision: b}", Verdict{Waiting, "0 of 1 pods are updated"}},
		"StatefulSet done":      {auto, "apiVersion: apps/v1, kind: StatefulSet, status: {readyReplicas: 1, currentRevision: a, updateRevision: a}", Verdict{}},
		"new DaemonSet":         {auto, "apiVersion: apps/v1, kind: DaemonSet, status: {desiredNumberScheduled: 0}", Verdict{Waiting, "has no status yet"}},
		"running Job":           {auto, "apiVersion: batch/v1, kind: Job, status: {active: 1}", Verdict{Waiting, "has no Complete condition yet"}},
		"failed Job":            {auto, "apiVersion: batch/v1, kind: Job, status: {conditions: [{type: Failed, status: 'True', reason: Backoff}]}", Verdict{Failed, "the Job failed: Failed is True (Backoff)"}},
		"pending claim":         {auto, "apiVersion: v1, kind: PersistentVolumeClaim", Verdict{Waiting, "is Pending, not Bound"}},
		"load balancer":         {auto, "apiVersion: v1, kind: Service, spec: {type: LoadBalancer}", Verdict{Waiting, "has no load balancer address yet"}},
		"kind with no status":   {auto, "apiVersion: rbac.authorization.k8s.io/v1, kind: Role", Verdict{}},
		"custom kind":           {auto, custom, Verdict{Waiting, "has no Ready condition yet"}},
		"custom kind named Job": {auto, "apiVersion: glue.example.org/v1, kind: Job, status: {conditions: [{type: Ready, status: 'True'}]}", Verdict{}},
		"ProviderConfig":        {auto, "apiVersion: aws.example.org/v1, kind: ClusterProviderConfig", Verdict{}},
		"not a ProviderConfig":  {auto, "apiVersion: eks.example.org/v1, kind: IdentityProviderConfig", Verdict{Waiting, "has no Ready condition yet"}},
	} {
		live, err := object.ParseYAML([]byte("{" + c.live + "}"))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := Check(c.predicates, live[0], now); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
