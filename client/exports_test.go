package client_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"agentd/client"
)

// A program in another module cannot name a type from internal/, so it could
// neither make a value of one nor compare it with a constant.
const internal = "agentd/internal/"

func TestNoOperationCarriesAnInternalType(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var walk func(at string, typ reflect.Type)
	walk = func(at string, typ reflect.Type) {
		if seen[typ] {
			return
		}
		seen[typ] = true
		if strings.HasPrefix(typ.PkgPath(), internal) {
			t.Errorf("%s is a %s", at, typ)
		}
		switch typ.Kind() {
		case reflect.Map:
			walk(at, typ.Key())
			walk(at, typ.Elem())
		case reflect.Array, reflect.Pointer, reflect.Slice:
			walk(at, typ.Elem())
		case reflect.Struct:
			for field := range typ.Fields() {
				if field.IsExported() || field.Anonymous {
					walk(at+"."+field.Name, field.Type)
				}
			}
		}
	}
	for _, spec := range client.Specs() {
		walk("the input of "+spec.Name, spec.In)
		walk("the output of "+spec.Name, spec.Out)
	}
}

// This reads the source, since reflection cannot list functions, constants or aliases.
func TestNoExportedDeclarationNamesAnInternalPackage(t *testing.T) {
	names, err := filepath.Glob("*.go")
	if err != nil || len(names) == 0 {
		t.Fatalf("found no source: %v", err)
	}
	positions := token.NewFileSet()
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(positions, name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		hidden := internalImports(file)
		ast.FileExports(file)
		ast.Inspect(file, func(n ast.Node) bool {
			if selector, ok := n.(*ast.SelectorExpr); ok {
				if pkg, ok := selector.X.(*ast.Ident); ok && hidden[pkg.Name] {
					t.Errorf("%s exposes %s.%s", positions.Position(n.Pos()), pkg, selector.Sel)
				}
			}
			_, isBody := n.(*ast.BlockStmt)
			return !isBody
		})
	}
}

// internalImports returns the names by which file knows packages in internal/.
func internalImports(file *ast.File) map[string]bool {
	names := map[string]bool{}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // it has been parsed
		name := path.Base(imported)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		names[name] = strings.HasPrefix(imported, internal)
	}
	return names
}
