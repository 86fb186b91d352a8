package cli

import (
	"os"

	"github.com/functioncuegraph/function-cuegraph/internal/uischema/form"
)

type uiFormCommand struct {
	Schema     string `arg:"" help:"A ui-schema.yaml, or - for standard input."`
	Output     string `short:"o" placeholder:"FILE" help:"Where to write the page, instead of standard output."`
	CRD        string `name:"crd" placeholder:"FILE" help:"A CRD or XRD that gives the XR's apiVersion, kind and scope. The schema must fit it."`
	APIVersion string `name:"api-version" placeholder:"GROUP/VERSION" help:"The XR's apiVersion."`
	Kind       string `help:"The XR's kind."`
	Name       string `help:"A name to fill in."`
	Namespace  string `help:"A namespace to fill in."`
}

func (*uiFormCommand) Help() string {
	return `The page is one file that needs no server and no network. It asks for the apiVersion and kind unless they are given.

Example:

  function-cuegraph ui form ui-schema.yaml --crd xrd.yaml --output form.html`
}

func (c *uiFormCommand) Run(con *console) error {
	schema, err := readUISchema(con, c.Schema)
	if err != nil {
		return err
	}
	xr := form.Resource{APIVersion: c.APIVersion, Kind: c.Kind, Name: c.Name, Namespace: c.Namespace}
	if c.CRD != "" {
		definitions, err := readUIDefinitions(con, c.CRD)
		if err != nil {
			return err
		}
		kind, err := uiKind(definitions, c.Kind, c.Schema)
		if err != nil {
			return err
		}
		d, err := definitions.Find(c.APIVersion, kind)
		if err != nil {
			return err
		}
		if err := reportUIProblems(con, schema.Fit(d)); err != nil {
			return err
		}
		if !d.Namespaced && c.Namespace != "" {
			return usagef("%s is cluster-scoped; leave out --namespace", d.Kind)
		}
		xr.APIVersion, xr.Kind, xr.ClusterScoped = d.APIVersion, d.Kind, !d.Namespaced
	}

	page, err := form.Page(schema, xr)
	if err != nil {
		return usageError{err}
	}
	if c.Output == "" || c.Output == "-" {
		_, err := con.stdout.Write(page)
		return err
	}
	target, _ := os.Stat(c.Output) // If it is not there yet, it is no input.
	for _, input := range []string{c.Schema, c.CRD} {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, target) {
			return usagef("--output would overwrite %s; name another file, such as form.html", input)
		}
	}
	return os.WriteFile(c.Output, page, 0o644)
}
