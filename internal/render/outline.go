package render

import "github.com/functioncuegraph/function-cuegraph/internal/object"

// Outline evaluates the module for no XR at all. Whatever is incomplete then counts as waiting, since
// an XR might give it.
func (p *Program) Outline() *Output {
	e := &evaluation{Program: p, values: p.OutlineValues(), out: &Output{}}
	around, top := p.fill(e.values)
	g := top.LookupPath(p.graphPath())
	if e.out.Err = e.conflicts(around, g); e.out.Err == nil {
		e.readGraph(around, g)
		e.mistakes = nil
		e.out.Err = e.verdict()
	}
	return e.out
}

// OutlineValues returns what Outline evaluates the module with.
func (p *Program) OutlineValues() Values {
	live := map[string]any{}
	for name := range p.Info.Reads.Live.Fields {
		live[name] = map[string]any{}
	}
	return Values{Live: object.New(live)}
}
