// Command schemas writes the schemas that are built into the program.
//
//	schemas KUBERNETES_SOURCE_DIR OUTPUT_DIR
//
// They are data, and not calls into their sources, because importing either would add Kubernetes'
// client and all of its Go types to the start of every worker process.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: schemas KUBERNETES_SOURCE_DIR OUTPUT_DIR")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(kubernetes, out string) error {
	kinds, types, err := readKubernetes(kubernetes)
	if err != nil {
		return err
	}
	composites, err := emptyComposites()
	if err != nil {
		return err
	}
	if err := write(filepath.Join(out, "kinds.json"), kinds); err != nil {
		return err
	}
	if err := write(filepath.Join(out, "types.json"), types); err != nil {
		return err
	}
	return write(filepath.Join(out, "composites.json"), composites)
}

// write gives each entry a line, so that the diff of a new version can be read.
func write[T any](path string, entries map[string]T) error {
	var lines [][]byte
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		value, err := json.Marshal(entries[name])
		if err != nil {
			return err
		}
		lines = append(lines, fmt.Appendf(nil, "%q: %s", name, value))
	}
	return os.WriteFile(path, fmt.Appendf(nil, "{\n%s\n}\n", bytes.Join(lines, []byte(",\n"))), 0o644)
}
