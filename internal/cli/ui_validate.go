package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/functioncuegraph/function-cuegraph/internal/object"
	"github.com/functioncuegraph/function-cuegraph/internal/uischema"
)

type uiValidateCommand struct {
	Schema string `arg:"" help:"A ui-schema.yaml, or - for standard input."`
	XR     string `arg:"" name:"xr" optional:"" help:"A file of XRs to check against the schema's rules, or -."`
	CRD    string `name:"crd" placeholder:"FILE" help:"A CRD or XRD in which each path must exist, with a fitting type."`
	Kind   string `help:"The kind that the schema is for, where --crd or the XR file has several."`
}

func (*uiValidateCommand) Help() string {
	return `Unknown fields of the schema are ignored, and its defaults are not applied to the XR.

Examples:

  function-cuegraph ui validate ui-schema.yaml --crd xrd.yaml
  kubectl get webservice shop -o yaml | function-cuegraph ui validate ui-schema.yaml -`
}

func (c *uiValidateCommand) Run(con *console) error {
	schema, err := readUISchema(con, c.Schema)
	if err != nil {
		return err
	}
	xrs, err := c.readXRs(con)
	if err != nil {
		return err
	}
	var failure error
	if c.CRD != "" {
		problems, err := c.fit(con, schema, xrs)
		if err != nil {
			return err
		}
		failure = reportUIProblems(con, problems)
	}
	if failure == nil && len(xrs) == 0 {
		con.stdout.printf("%s: %s\n", schema.File, con.stdout.paint(green, "valid"))
	}

	for i, xr := range xrs {
		place := fmt.Sprintf("%s: object %d", displayName(c.XR), i+1)
		if id := xr.Identity(); id.Name != "" {
			place = displayName(c.XR) + ": " + uischema.Printable(id.String())
		}
		violations := schema.Check(xr)
		for _, v := range violations {
			con.errorf("%s: %s (%s:%d)", place, uischema.Printable(v.Path.String()+": "+strings.TrimSpace(v.Message)), schema.File, v.Line)
			failure = errReported
		}
		if len(violations) == 0 {
			con.stdout.printf("%s: %s\n", place, con.stdout.paint(green, "valid"))
		}
	}
	return failure
}

func (c *uiValidateCommand) readXRs(con *console) ([]object.Object, error) {
	if c.XR == "" {
		return nil, nil
	}
	data, err := con.read(c.XR)
	if err != nil {
		return nil, err
	}
	xrs, err := object.ParseYAML(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", displayName(c.XR), err)
	}
	xrs = slices.DeleteFunc(xrs, func(xr object.Object) bool { return c.Kind != "" && !strings.EqualFold(xr.Identity().Kind, c.Kind) })
	if len(xrs) == 0 {
		return nil, fmt.Errorf("%s holds no %s", displayName(c.XR), cmp.Or(c.Kind, "object"))
	}
	return xrs, nil
}

// fit checks the schema against each version that the XRs have, or without XRs against the stored one.
func (c *uiValidateCommand) fit(con *console, schema *uischema.Schema, xrs []object.Object) ([]uischema.Problem, error) {
	definitions, err := readUIDefinitions(con, c.CRD)
	if err != nil {
		return nil, err
	}
	var types []object.Identity
	for _, xr := range xrs {
		if id := (object.Identity{APIVersion: xr.Identity().APIVersion, Kind: xr.Identity().Kind}); !slices.Contains(types, id) {
			types = append(types, id)
		}
	}
	if len(xrs) == 0 {
		kind, err := uiKind(definitions, c.Kind, c.Schema)
		if err != nil {
			return nil, err
		}
		types = append(types, object.Identity{Kind: kind})
	}

	var problems []uischema.Problem
	for _, t := range types {
		definition, err := definitions.Find(t.APIVersion, t.Kind)
		if err != nil {
			return nil, err
		}
		problems = append(problems, schema.Fit(definition)...)
	}
	return problems, nil
}
