package worker

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"unsafe"

	"github.com/functioncuegraph/function-cuegraph/internal/graph"
	"github.com/functioncuegraph/function-cuegraph/internal/module"
	"github.com/functioncuegraph/function-cuegraph/internal/ready"
	"github.com/functioncuegraph/function-cuegraph/internal/render"
)

var (
	inspectTask = Define("inspect", func(p *render.Program, _ bool) (render.Info, error) { return p.Info, nil })
	renderTask  = Define("render", func(p *render.Program, v render.Values) (*render.Output, error) { return p.Render(v), nil })
	// manifestTask has no module, and so no program.
	manifestTask = Define("manifest", func(_ *render.Program, data []byte) (module.Manifest, error) { return render.ReadManifest(data) })
)

// ReadManifest parses a cue.mod/module.cue file.
func (p *Pool) ReadManifest(ctx context.Context, data []byte) (module.Manifest, error) {
	return manifestTask.Run(ctx, p, nil, data)
}

// Inspect builds a module and says what it reads. The result is shared, and must not be changed.
func (p *Pool) Inspect(ctx context.Context, m *module.Module) (*render.Info, error) {
	key := sha256.Sum256([]byte(m.Digest))
	if found, ok := p.infos.get(key); ok {
		return found.info, found.err
	}
	info, err := inspectTask.Run(ctx, p, m, true)
	p.infos.put(key, memory{info: &info, err: err, bytes: sizeOfSelection(info.Reads.Live)})
	return &info, err
}

// Render evaluates a module, unless it has been with equal values. The result is shared, and must not
// be changed.
func (p *Pool) Render(ctx context.Context, m *module.Module, values render.Values) (*render.Output, error) {
	key := keyOf(m, values)
	found, ok := p.memo.get(key)
	if p.OnMemo(ok); ok {
		return found.output, found.err
	}
	output, err := renderTask.Run(ctx, p, m, values)
	p.memo.put(key, memory{output: output, err: err, bytes: sizeOfOutput(output)})
	return output, err
}

func keyOf(m *module.Module, v render.Values) memoKey {
	h := sha256.New()
	count := func(n int) { _, _ = h.Write(binary.AppendUvarint(nil, uint64(n))) }
	write := func(parts ...[]byte) {
		for _, part := range parts {
			count(len(part))
			_, _ = h.Write(part)
		}
	}
	write([]byte(m.Digest), v.Input, v.Metadata, v.Live)
	count(len(v.Connections))
	for _, id := range slices.Sorted(maps.Keys(v.Connections)) {
		write([]byte(id))
		count(len(v.Connections[id]))
		for _, key := range slices.Sorted(maps.Keys(v.Connections[id])) {
			write([]byte(key), v.Connections[id][key])
		}
	}
	if v.Sensitive {
		count(1)
	}
	return memoKey(h.Sum(nil))
}

func sizeOfSelection(s render.Selection) int64 {
	const perField = 320
	var size int64
	for name, sub := range s.Fields {
		size += perField + int64(len(name)) + sizeOfSelection(sub)
	}
	return size
}

// sizeOfOutput estimates the memory that an output holds on to.
func sizeOfOutput(out *render.Output) int64 {
	if out == nil {
		return 0
	}
	const perText = 24
	size := int(unsafe.Sizeof(*out))
	texts := func(all ...string) {
		for _, text := range all {
			size += perText + len(text)
		}
	}
	waits := func(all []graph.Wait) {
		for _, w := range all {
			texts(w.Field, w.Reference, w.Place, w.Resource, w.Requirement)
		}
	}

	g := &out.Graph
	for i := range g.Nodes {
		n := &g.Nodes[i]
		size += int(unsafe.Sizeof(*n)) + len(n.Object) + len(n.ReadyWhen)*int(unsafe.Sizeof(ready.Predicate{}))
		texts(n.ID, n.Place, n.Identity.APIVersion, n.Identity.Kind, n.Identity.Namespace, n.Identity.Name)
		texts(n.DependsOn...)
		waits(n.Waits)
		waits(n.ReadyWaits)
		for _, p := range n.ReadyWhen {
			size += len(p.Want) + len(p.ConditionType)
			texts(p.FieldPath...)
		}
	}
	waits(g.Undecided)
	waits(g.Doubts)
	waits(g.LeftOut)
	size += len(g.Status.Values) + len(g.SetContext)
	for _, v := range g.Violations {
		texts(v.Message, v.Path)
	}
	for _, c := range g.Conditions {
		texts(c.Type, c.Status, c.Reason, c.Message)
	}
	for key, value := range g.ConnectionDetails {
		size += 2*perText + len(key) + len(value)
	}
	for _, r := range g.Requires {
		size += int(unsafe.Sizeof(r))
		texts(r.Name, r.Selector.Name)
		waits(r.Waits)
		for key, value := range r.Selector.MatchLabels {
			texts(key, value)
		}
	}
	for _, r := range out.Rejected {
		texts(r.Problem)
		texts(r.Path...)
	}
	if out.Err != nil {
		texts(out.Err.Message)
	}
	return int64(size)
}
