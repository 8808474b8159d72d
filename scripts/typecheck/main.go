// Command typecheck checks a program's source for other platforms. A build for each would spend most of a minute on
// compiling the standard library.
//
//	go run ./scripts/typecheck PACKAGE OS/ARCH...
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// listed is a package as "go list -json" gives it.
type listed struct {
	ImportPath string
	Dir        string
	GoFiles    []string
	ImportMap  map[string]string
	Module     struct{ Main bool }
}

// imports resolves one package's imports among those already checked.
type imports struct {
	checked  map[string]*types.Package
	vendored map[string]string
}

func (i imports) Import(path string) (*types.Package, error) {
	if vendored, ok := i.vendored[path]; ok {
		path = vendored
	}
	if found, ok := i.checked[path]; ok {
		return found, nil
	}
	return nil, fmt.Errorf("%s was not listed before the package that imports it", path)
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: typecheck PACKAGE OS/ARCH...")
	}
	for _, platform := range os.Args[2:] {
		if err := check(os.Args[1], platform); err != nil {
			log.Fatalf("%s: %v", platform, err)
		}
	}
}

func check(program, platform string) error {
	system, arch, _ := strings.Cut(platform, "/")
	list := exec.CommandContext(context.Background(), "go", "list", "-deps", "-json", program)
	list.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0")
	list.Stderr = os.Stderr
	listing, err := list.Output()
	if err != nil {
		return err
	}
	positions := token.NewFileSet()
	checked := map[string]*types.Package{"unsafe": types.Unsafe}
	for packages := json.NewDecoder(bytes.NewReader(listing)); packages.More(); {
		var next listed
		if err := packages.Decode(&next); err != nil {
			return err
		}
		if checked[next.ImportPath] != nil {
			continue
		}
		files := make([]*ast.File, len(next.GoFiles))
		for i, name := range next.GoFiles {
			if files[i], err = parser.ParseFile(positions, filepath.Join(next.Dir, name), nil,
				parser.SkipObjectResolution); err != nil {
				return err
			}
		}
		checker := types.Config{
			Importer: imports{checked, next.ImportMap}, Sizes: types.SizesFor("gc", arch),
			IgnoreFuncBodies: !next.Module.Main,
		}
		if checked[next.ImportPath], err = checker.Check(next.ImportPath, positions, files, nil); err != nil {
			return err
		}
	}
	return nil
}
