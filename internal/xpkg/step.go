package xpkg

import (
	"context"
	"strings"

	"github.com/functioncuegraph/function-cuegraph/internal/engine"
	"github.com/functioncuegraph/function-cuegraph/internal/graph"
	"github.com/functioncuegraph/function-cuegraph/internal/object"
	"github.com/functioncuegraph/function-cuegraph/internal/offline"
	"github.com/functioncuegraph/function-cuegraph/internal/source"
)

// CheckStep returns what the server would hold against a step's input. Crossplane would install the
// package regardless, and every XR would then fail.
func CheckStep(ctx context.Context, e *engine.Engine, m source.Resolved, step object.Object) error {
	if len(step) == 0 {
		return nil
	}
	result := offline.Reconcile(ctx, e, m, offline.Scene{Step: step})
	for _, c := range result.Conditions {
		// What a later stage says is about the XR, of which there is none.
		if strings.HasSuffix(c.Type, graph.ModuleResolved) && c.Status == "False" {
			return result.Fatal
		}
	}
	return nil
}
