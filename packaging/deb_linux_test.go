package packaging

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// A deb is the content of a package file.
type deb []byte

var buildThisDeb = sync.OnceValues(func() (deb, error) { return buildDeb("..") })

// thisDeb returns the package of this tree, which is built once for all tests.
func thisDeb(t *testing.T) deb {
	t.Helper()
	built, err := buildThisDeb()
	must(t, err)
	return built
}

// buildDeb runs the release script of a checkout, with env added to its environment.
func buildDeb(checkout string, env ...string) (deb, error) {
	dist, err := os.MkdirTemp("", "agentd-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dist)

	release := exec.Command(filepath.Join(checkout, "packaging/release"), "linux/"+runtime.GOARCH)
	release.Env = append(append(os.Environ(), "DIST="+dist), env...)
	if output, err := release.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("packaging/release: %w\n%s", err, output)
	}
	made, _ := filepath.Glob(filepath.Join(dist, "*.deb"))
	if len(made) != 1 {
		return nil, fmt.Errorf("packaging/release made %d packages", len(made))
	}
	return os.ReadFile(made[0])
}

// install installs a package, or upgrades to it.
func (m *machine) install(t *testing.T, content deb) {
	t.Helper()
	m.root.write(t, "agentd.deb", string(content))
	m.root.run(t, "dpkg --install agentd.deb")
}
