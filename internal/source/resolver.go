package source

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/functioncuegraph/function-cuegraph/internal/cache"
	"github.com/functioncuegraph/function-cuegraph/internal/module"
	"github.com/functioncuegraph/function-cuegraph/internal/reason"
	"github.com/functioncuegraph/function-cuegraph/internal/source/tree"
)

// A Resolver resolves references. It is safe for concurrent use.
type Resolver struct {
	literals *cache.Memory[literalKey, literal]
}

// New returns a Resolver.
func New(Options) (*Resolver, error) {
	return &Resolver{literals: cache.NewMemory[literalKey, literal](1024, 32<<20)}, nil
}

// Resolve returns the module that ref names. Every error is a *reason.Error.
func (r *Resolver) Resolve(_ context.Context, ref Ref, _ Credentials) (res Resolved, err error) {
	if ref.Path, err = tree.CleanDir(ref.Path); err != nil {
		return Resolved{}, err
	}
	switch ref.Type {
	case Inline:
		res.Source = "inline module"
		res.Module, err = r.literal(ref)
	case ConfigMap:
		res.Source = "ConfigMap " + ref.Ref
		res.Module, err = r.literal(ref)
	case Embedded:
		res.Source = "embedded:" + ref.Ref
		res.Module, err = r.literal(ref)
	case Local:
		res.Source = ref.Ref
		res.Module, err = local(ref)
	default:
		return Resolved{}, reason.Errorf(reason.InputInvalid, "%.40q is not a type of source that this build reads", ref.Type)
	}
	if err == nil {
		err = checkPackage(res.Module)
	}
	if err != nil {
		return Resolved{}, at(res.Source, err)
	}
	res.Revision = res.Module.Digest
	return res, nil
}

// checkPackage refuses a module that has no CUE file where its package should be.
func checkPackage(m *module.Module) error {
	for name := range m.Files {
		if strings.HasSuffix(name, ".cue") && name == path.Join(m.Dir, path.Base(name)) {
			return nil
		}
	}
	return reason.Errorf(reason.InvalidArtifact, "the package's directory has no .cue file; %s", tree.Suggest(slices.Collect(maps.Keys(m.Files))))
}

// at puts the place in front of an error's message.
func at(place string, err error) error {
	return &reason.Error{Reason: reason.Of(err), Message: fmt.Sprintf("%s: %v", place, err)}
}
