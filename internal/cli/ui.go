package cli

// uiCommand groups the commands that work on UI schemas.
type uiCommand struct {
	Annotate uiAnnotateCommand `cmd:"" help:"Write a tree's CRDs and XRDs with its UI schemas as an annotation."`
}
