package uischema

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/functioncuegraph/function-cuegraph/internal/object"
)

// Objects reads a file of XRs. An error quotes no value, since that may be a password.
func (f File) Objects() ([]object.Object, error) {
	objects, err := object.ParseYAML(f.Data)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", f.Name, withoutValues(err))
	}
	return objects, nil
}

// CheckExact fails if the file has a value that a form would not save as it is.
func (f File) CheckExact() error {
	_, err := object.ParseDocuments(f.Data)
	if err == nil {
		return nil
	}
	if !errors.Is(err, object.ErrInexact) {
		return fmt.Errorf("%s: %s", f.Name, withoutValues(err))
	}
	place := f.Name
	_, roots, _ := f.Read() // Without them, the message just has no line.
	if line := inexactLine(roots); line > 0 {
		place = fmt.Sprintf("%s:%d", f.Name, line)
	}
	return fmt.Errorf("%s: the form would round a whole number beyond 2^53; edit this XR as text", place)
}

// inexactLine is the line of the first whole number beyond object.MaxExactInt, or 0.
func inexactLine(nodes []*yaml.Node) int {
	for _, node := range nodes {
		n, whole := new(big.Int).SetString(strings.ReplaceAll(node.Value, "_", ""), 0)
		if whole && node.Tag != "!!str" && n.CmpAbs(big.NewInt(object.MaxExactInt)) > 0 {
			return node.Line
		}
		if line := inexactLine(node.Content); line > 0 {
			return line
		}
	}
	return 0
}

// quotesValue matches the YAML parsers' messages that repeat a part of the file that is no key.
var quotesValue = regexp.MustCompile(`(?s)(unknown anchor '|cannot decode !!|invalid map key: ).*`)

// withoutValues is a parser's message, less any value. A password without quotes can pass for YAML's syntax.
func withoutValues(err error) string {
	return quotesValue.ReplaceAllString(err.Error(), "an alias, a tag or a key cannot be read; quote a value that begins with *, ! or {")
}
