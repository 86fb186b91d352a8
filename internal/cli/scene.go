package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/functioncuegraph/function-cuegraph/input/v1beta1"
	"github.com/functioncuegraph/function-cuegraph/internal/object"
	"github.com/functioncuegraph/function-cuegraph/internal/offline"
)

// sceneFlags give a command what Crossplane would give the server.
type sceneFlags struct {
	Step        string   `placeholder:"FILE" help:"A step's input, or a Composition with one such step, for its input, inputPath, prune and name."`
	Observed    []string `placeholder:"FILE" sep:"none" help:"Live composed resources, each with its id in the annotation crossplane.io/composition-resource-name. A file or a directory."`
	Earlier     []string `placeholder:"FILE" sep:"none" help:"Resources that earlier steps of the pipeline send, in the form of --observed."`
	Required    []string `placeholder:"FILE" sep:"none" help:"Objects that the module's requirements can find. A file or a directory."`
	Connections string   `placeholder:"FILE" help:"Connection details of observed resources, as {ID: {KEY: VALUE}}."`
	Context     string   `placeholder:"FILE" help:"The pipeline's context, as one mapping."`
}

// A setting is what the scene flags name: a scene, less its XR.
type setting struct {
	scene offline.Scene
	live  []object.Object
}

func (f *sceneFlags) read(con *console) (s setting, err error) {
	if s.scene.Step, err = con.readStep(f.Step); err != nil {
		return s, err
	}
	if s.live, err = con.readAllObjects(f.Observed); err != nil {
		return s, err
	}
	earlier, err := con.readAllObjects(f.Earlier)
	if err != nil {
		return s, err
	}
	if s.scene.Earlier, err = offline.ByID(earlier, nil); err != nil {
		return s, fmt.Errorf("--earlier: %w", err)
	}
	if s.scene.Cluster, err = con.readAllObjects(f.Required); err != nil {
		return s, err
	}
	if s.scene.Context, err = con.readMapping(f.Context); err != nil {
		return s, err
	}
	connections, err := con.readMapping(f.Connections)
	if err != nil {
		return s, err
	}
	if s.scene.Connections, err = offline.ParseConnections(connections); err != nil {
		return s, fmt.Errorf("%s: %w", displayName(f.Connections), err)
	}
	return s, nil
}

// with returns the scene for one XR.
func (s setting) with(con *console, xr object.Object) (_ offline.Scene, err error) {
	s.scene.XR = xr
	if s.scene.Observed, err = offline.ByID(s.live, xr); err != nil {
		return s.scene, fmt.Errorf("--observed: %w", err)
	}
	for _, id := range slices.Sorted(maps.Keys(s.scene.Connections)) {
		if _, ok := s.scene.Observed[id]; !ok {
			con.warnf("--connections has details for %q, which is not among the --observed resources, so the module does not see them", id)
		}
	}
	return s.scene, nil
}

// forEach returns a scene for each XR in the named files. Live objects go to the XR that controls them.
func (s setting) forEach(con *console, names []string) ([]offline.Scene, error) {
	xrs, err := con.readXRs(names)
	if err != nil {
		return nil, err
	}
	observed, err := offline.ByOwner(s.live, xrs)
	if err != nil {
		return nil, fmt.Errorf("--observed: %w", err)
	}
	scenes := make([]offline.Scene, len(xrs))
	for i, xr := range xrs {
		scenes[i] = s.scene
		scenes[i].XR, scenes[i].Observed = xr, observed[i]
	}
	return scenes, nil
}

// path is the package's directory that the step names inside a remote module.
func (s setting) path(moduleArgument string) string {
	if !strings.HasPrefix(moduleArgument, "oci://") && !strings.HasPrefix(moduleArgument, "git+") {
		return ""
	}
	return s.scene.Step.Get("spec", "cueRef", "path").Text()
}

// readObjects reads the objects in a file, or in the YAML and JSON files of a directory.
func (c *console) readObjects(name string) ([]object.Object, error) {
	if entries, err := os.ReadDir(name); err == nil {
		var files []string
		for _, entry := range entries {
			if !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name()))) {
				files = append(files, filepath.Join(name, entry.Name()))
			}
		}
		return c.readAllObjects(files)
	}
	objects, err := c.readYAML(name)
	if err := offline.CheckTypes(objects); err != nil {
		return nil, fmt.Errorf("%s: %w", displayName(name), err)
	}
	return objects, err
}

func (c *console) readAllObjects(names []string) ([]object.Object, error) {
	var all []object.Object
	for _, name := range names {
		objects, err := c.readObjects(name)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

func (c *console) readYAML(name string) ([]object.Object, error) {
	data, err := c.read(name)
	if err != nil {
		return nil, err
	}
	objects, err := object.ParseYAML(data)
	if err != nil {
		return nil, fmt.Errorf("%s is not valid YAML: %w", displayName(name), err)
	}
	return objects, nil
}

// readMapping reads a file of at most one document. With no name, it is empty.
func (c *console) readMapping(name string) (object.Object, error) {
	if name == "" {
		return nil, nil
	}
	objects, err := c.readYAML(name)
	switch {
	case err != nil || len(objects) == 0:
		return nil, err
	case len(objects) > 1:
		return nil, fmt.Errorf("%s has %d documents, and needs just one", displayName(name), len(objects))
	}
	return objects[0], nil
}

func (c *console) readXR(name string) (object.Object, error) {
	objects, err := c.readObjects(name)
	if err != nil {
		return nil, err
	}
	if len(objects) != 1 {
		return nil, fmt.Errorf("%s has %d objects, and needs just the XR", displayName(name), len(objects))
	}
	return objects[0], nil
}

// readXRs reads the XRs in files and directories, each of which must have one at least.
func (c *console) readXRs(names []string) ([]object.Object, error) {
	var xrs []object.Object
	for _, name := range names {
		objects, err := c.readObjects(name)
		if err != nil {
			return nil, err
		}
		if len(objects) == 0 {
			return nil, fmt.Errorf("%s holds no XR", displayName(name))
		}
		xrs = append(xrs, objects...)
	}
	return xrs, nil
}

func (c *console) readStep(name string) (object.Object, error) {
	step, err := c.readMapping(name)
	if err != nil || !step.Get("kind").Is("Composition") {
		return step, err
	}
	var inputs []object.Object
	for s := range step.Get("spec", "pipeline").Items() {
		if s.Get("input", "apiVersion").Is(v1beta1.APIVersion) {
			inputs = append(inputs, s.Get("input").Object())
		}
	}
	if len(inputs) != 1 {
		return nil, fmt.Errorf("the Composition in %s has %d steps of this function; give --step a file with the input of just one", displayName(name), len(inputs))
	}
	return inputs[0], nil
}
