package source

import (
	"context"

	"github.com/functioncuegraph/function-cuegraph/internal/cache"
	"github.com/functioncuegraph/function-cuegraph/internal/reason"
)

// resolveWhole returns a watch's module with its dependencies. If it has moved to a revision that
// needs one from a registry which is down, the revision before that serves.
func (r *Resolver) resolveWhole(ctx context.Context, w *watch, a access) (Resolved, error) {
	got := r.await(ctx, r.look(w))
	if got.module == nil {
		return Resolved{}, got.err
	}
	a.home = w.host
	res, err := r.complete(ctx, w, got, a)
	if w.immutable {
		return res, err
	}

	w.mu.Lock()
	switch {
	case err == nil && w.whole.Revision != got.revision && w.good.Revision == got.revision:
		w.whole = w.good
		r.cache.Remember(w.keys.whole(), w.whole)
	case err != nil && reason.Of(err) != reason.Unreachable:
		r.forgetWhole(w)
	}
	last := w.whole
	w.mu.Unlock()

	if err == nil || last.Digest == "" {
		return res, err
	}
	if m, _ := r.cache.Get(last.Digest); m != nil {
		if res, failed := r.complete(ctx, w, outcome{module: m, revision: last.Revision, err: err}, a); failed == nil {
			return res, nil
		}
	}
	return res, err
}

func (r *Resolver) complete(ctx context.Context, w *watch, got outcome, a access) (res Resolved, err error) {
	res = Resolved{Source: w.place, Revision: got.revision, Pinned: w.pin(got.revision)}
	if got.err != nil {
		res.Stale = got.err.Error()
	}
	res.Module, res.Stale, err = r.withDependencies(ctx, got.module, res.Stale, a)
	return res, err
}

// forgetWhole needs the watch's lock.
func (r *Resolver) forgetWhole(w *watch) {
	if w.whole.Digest != "" {
		w.whole = cache.Record{}
		r.cache.Forget(w.keys.whole())
	}
}
