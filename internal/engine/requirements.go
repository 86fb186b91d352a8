package engine

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/functioncuegraph/function-cuegraph/internal/graph"
	"github.com/functioncuegraph/function-cuegraph/internal/object"
)

// lookUp asks for what a selector matches, and returns the answer if the request has one.
//
// The key is derived from the whole selector. A request can come with answers to the selectors of an
// earlier reconcile, and under a fixed key a changed selector would get the old object.
func (c *call) lookUp(s graph.Selector) (found []object.Object, answered bool) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q", s.APIVersion, s.Kind, s.Namespace, s.Name, s.MatchLabels))
	key := fmt.Sprintf("cuegraph-%s-%x", strings.ToLower(s.Kind), sum[:10])
	if c.result.Requirements == nil {
		c.result.Requirements = map[string]graph.Selector{}
	}
	c.result.Requirements[key] = s

	answer, answered := c.req.Answers[key]
	for _, o := range answer {
		// Crossplane 1.x knows no namespace in a selector, and matches labels in all of them.
		if namespace := o.Identity().Namespace; s.Namespace == "" || namespace == "" || namespace == s.Namespace {
			found = append(found, o)
		}
	}
	slices.SortFunc(found, func(a, b object.Object) int {
		x, y := a.Identity(), b.Identity()
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
	})
	return found, answered
}

// An answer is what one of the module's requirements found.
type answer struct {
	objects []object.Object
	// list says that it was asked for by labels.
	list bool
}

// answerModule asks for the module's requirements, and returns the answers by name.
func (c *call) answerModule(requires []graph.Requirement) (map[string]answer, error) {
	var answers map[string]answer
	var problems []string
	var err error
	c.state.Missing = nil
	for _, r := range requires {
		if len(r.Waits) > 0 {
			continue
		}
		s := r.Selector
		confined := c.namespace != "" && !c.AllowCrossNamespace
		// With a namespace, Crossplane matches no cluster-scoped object by its labels.
		if !r.HasNamespace && !s.IsClusterScoped() {
			s.Namespace = c.namespace
		}
		if confined && s.Namespace != "" && s.Namespace != c.namespace {
			problems = append(problems, fmt.Sprintf(
				"requires.%s (%s) asks for the namespace %q, but a namespaced XR may read only its own, %q. Remove the namespace, or run the function with --allow-cross-namespace-requires",
				r.Name, r.Place, s.Namespace, c.namespace))
			continue
		}

		found, answered := c.lookUp(s)
		if !answered {
			err = errUnanswered
			continue
		}
		if confined && s.Namespace == "" {
			found = slices.DeleteFunc(found, func(o object.Object) bool { return o.Identity().Namespace != "" })
		}
		if len(found) == 0 && !r.Optional {
			c.state.Missing = append(c.state.Missing, fmt.Sprintf("requires.%s: waits for %s", r.Name, describeSelector(s)))
		}
		if answers == nil {
			answers = map[string]answer{}
		}
		answers[r.Name] = answer{objects: found, list: s.Name == ""}
	}
	if len(problems) > 0 {
		return nil, graph.Invalid(problems)
	}
	return answers, err
}

func describeSelector(s graph.Selector) string {
	if s.Name != "" {
		return s.String() + " to exist"
	}
	var labels []string
	for _, key := range slices.Sorted(maps.Keys(s.MatchLabels)) {
		labels = append(labels, key+"="+s.MatchLabels[key])
	}
	text := fmt.Sprintf("a %s with the labels {%s}", s.Kind, strings.Join(labels, ", "))
	if s.Namespace != "" {
		text += " in " + s.Namespace
		if strings.Contains(s.Group(), ".") {
			text += ` (a cluster-scoped kind needs namespace: "")`
		}
	}
	return text
}
