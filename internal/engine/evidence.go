package engine

import (
	"bytes"
	"context"
	"slices"

	"github.com/functioncuegraph/function-cuegraph/internal/graph"
	"github.com/functioncuegraph/function-cuegraph/internal/object"
	"github.com/functioncuegraph/function-cuegraph/internal/render"
)

// gatherEvidence gives the planner what it needs to tell why a node is in the graph, or has left it.
// values are those that gave g.
func (c *call) gatherEvidence(ctx context.Context, info *render.Info, g *graph.Graph, values render.Values, answers map[string]answer) (err error) {
	e, reads := &c.state.Evidence, info.Reads
	*e = graph.Evidence{Module: c.module.Digest, Step: c.req.Input, ReadsLive: reads.CanWait(), Watch: info.Watch}
	if path := c.step.inputPath; !c.req.Composite.At(path).Exists() && !slices.Equal(path, object.Path{"spec"}) {
		e.MissingInput = path.String()
	}
	if len(reads.Live.Fields) == 0 && c.step.inputPath[0] == "spec" || !c.state.NeedsOutlines(g) {
		return nil
	}
	whole := func(_ render.Selection, o object.Object) any { return o }
	e.Settings = object.New(map[string]any{render.Context: c.req.Context, render.Required: viewAnswers(answers, render.Selection{All: true}, whole)})

	xr := graph.AsPersonWrote(c.req.Composite)
	input, err := c.gatherInput(xr, reads)
	if err != nil {
		return err
	}
	outline := func(s surroundings) (*graph.Outline, error) {
		other := c.withLive(input.values, reads.Live, s)
		if bytes.Equal(other.Input, values.Input) && sameValues(other, values) {
			return nil, nil
		}
		return c.outline(ctx, other, reads.Live, s)
	}
	if e.Bare, err = outline(surroundings{xr: xr}); err != nil {
		return err
	}
	if e.WithSettings = e.Bare; e.Watch.Settings != nil {
		e.WithSettings, err = outline(surroundings{xr: xr, context: c.req.Context, answers: answers})
	}
	return err
}

// outline returns the ids of the module's nodes for values that are not the real ones. An answer that
// the module would not have asked for with those is taken away.
func (c *call) outline(ctx context.Context, values render.Values, reads render.Selection, s surroundings) (*graph.Outline, error) {
	values.OnlyIDs = true
	for {
		out, err := c.Renderer.Render(ctx, c.module, values)
		if err != nil {
			return nil, err
		}
		asked, left := c.find(out.Graph.Requires).answers, map[string]answer{}
		for name, a := range s.answers {
			if asked[name].key == a.key {
				left[name] = a
			}
		}
		if len(left) < len(s.answers) {
			s.answers = left
			values = c.withLive(values, reads, s)
			continue
		}

		o := &graph.Outline{IDs: make(map[string]bool, len(out.Graph.Nodes))}
		o.Decided = out.Err == nil && len(out.Rejected)+len(out.Graph.Undecided) == 0
		for i := range out.Graph.Nodes {
			o.IDs[out.Graph.Nodes[i].ID] = true
		}
		return o, nil
	}
}
