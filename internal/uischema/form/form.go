// Package form draws a UI schema as one web page that writes an XR.
//
// The page loads nothing, and its content security policy lets only its own script and style run.
package form

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"

	"github.com/functioncuegraph/function-cuegraph/internal/uischema"
)

//go:embed page.html page.css rules.js yaml.js page.js
var assets embed.FS

// page is what page.html shows.
type page struct {
	Title    string
	Policy   string
	Style    template.CSS
	Script   template.JS
	Sections []section
	Model    model
}

type section struct {
	uischema.Section
	Fields []field
}

// model is what the script knows.
type model struct {
	Items      []scriptItem `json:"items"`
	MatchLimit int64        `json:"matchLimit"` // in milliseconds
	Unchecked  string       `json:"unchecked"`
}

// Page returns the form for a schema, as HTML.
func Page(schema *uischema.Schema, xr Resource) ([]byte, error) {
	sections, err := xr.sections(schema)
	if err != nil {
		return nil, err
	}
	style, script := asset("page.css"), `"use strict";`+"\n"+asset("rules.js")+asset("yaml.js")+asset("page.js")
	p := page{
		Title: "New resource",
		Policy: fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; worker-src blob:; img-src data:; base-uri 'none'; form-action 'none'",
			hash(script), hash(style)),
		Style:  template.CSS(style),
		Script: template.JS(script),
		Model:  model{Items: []scriptItem{}, MatchLimit: uischema.MatchLimit.Milliseconds(), Unchecked: uischema.Unchecked},
	}
	if xr.Kind != "" {
		p.Title = "New " + xr.Kind
	}
	for _, s := range sections {
		shown := section{Section: s}
		for _, item := range s.Items {
			id := fmt.Sprintf("field-%d", len(p.Model.Items))
			shown.Fields = append(shown.Fields, field{Item: item, ID: id})
			p.Model.Items = append(p.Model.Items, newScriptItem(id, item))
		}
		p.Sections = append(p.Sections, shown)
	}

	t, err := template.New("page").Parse(asset("page.html"))
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	err = t.Execute(&b, p)
	return b.Bytes(), err
}

// asset has the line endings that a browser hashes, whatever a checkout gave the file.
func asset(name string) string {
	data, _ := assets.ReadFile(name) // The compiler has checked that each is there.
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
