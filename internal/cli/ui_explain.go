package cli

type uiExplainCommand struct {
	Schema string `arg:"" help:"A ui-schema.yaml, or - for standard input."`
}

func (*uiExplainCommand) Help() string {
	return `Example:

  function-cuegraph ui explain ui-schema.yaml`
}

func (c *uiExplainCommand) Run(con *console) error {
	schema, err := readUISchema(con, c.Schema)
	if err != nil {
		return err
	}
	con.stdout.printf("%s", schema.Explain(func(text string) string { return con.stdout.paint(bold, text) }))
	return nil
}
