// Command function-cuegraph is a Crossplane composition function that composes resources from a CUE
// module, and the tools for writing such modules.
package main

import (
	"os"

	"github.com/functioncuegraph/function-cuegraph/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
