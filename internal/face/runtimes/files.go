package runtimes

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"agentd/internal/edge/config"
)

//go:embed skills plugin
var embedded embed.FS

// skills names the skill of each layer.
var skills = [...]string{"agentd-trust", "agentd-protocol", "agentd-fiduciary", "agentd-coordination"}

func (p *Plan) planSkills() error {
	if !p.o.Remove && p.o.Layers == nil {
		p.leave(
			Change{Part: "skill", Action: "write", Target: p.r.skills},
			"only the daemon knows this agent's layers; run this again once it is running",
		)
		return nil
	}
	if p.o.Remove && p.skillsInUse() {
		return nil
	}
	for layer, name := range skills {
		content, err := embedded.ReadFile("skills/" + name + "/SKILL.md")
		if err == nil {
			err = p.own(
				"skill",
				filepath.Join(p.r.skills, name, "SKILL.md"),
				content,
				!p.o.Remove && p.o.Layers.Has(layer),
			)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skillsInUse reports whether another connected runtime reads the same directory.
func (p *Plan) skillsInUse() bool {
	known, _ := all() // it has worked for Find
	return slices.ContainsFunc(known, func(r Runtime) bool {
		return r.Name != p.r.Name && resolve(r.skills) == resolve(p.r.skills) && r.inspect(p.o.Target).Connected
	})
}

// own plans for a file that is wholly ours to have content, or to be absent.
func (p *Plan) own(part, path string, content []byte, wanted bool) error {
	have, err := os.ReadFile(path)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case wanted && !bytes.Equal(have, content):
		p.write(Change{Part: part, Action: "write", Target: path}, content)
	case !wanted && err == nil:
		p.add(Change{Part: part, Action: "delete", Target: path}, func(context.Context) error {
			err := os.Remove(path)
			if dir := filepath.Dir(path); isEmptyDir(dir) {
				return errors.Join(err, os.Remove(dir))
			}
			return err
		})
	}
	return nil
}

func isEmptyDir(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}

// write plans to replace c's file in one step, keeping its mode, its owner and any link to it.
func (p *Plan) write(c Change, content []byte) {
	p.add(c, func(context.Context) error { return p.replace(c.Target, content) })
}

func (p *Plan) replace(path string, content []byte) error {
	path = resolve(path)
	dirMode, mode := fs.FileMode(0o700), fs.FileMode(0o600)
	if p.machine {
		dirMode, mode = 0o755, 0o644
	}
	if err := makeDirs(filepath.Dir(path), dirMode); err != nil {
		return err
	}
	before, missing := os.Stat(path)
	if err := config.WriteFile(path, content); err != nil {
		return err
	}
	if missing != nil {
		return os.Chmod(path, mode)
	}
	// Only an administrator can always give a file back.
	if err := keepOwner(path, before); err != nil && p.machine {
		return errors.Join(err, os.Chmod(path, before.Mode().Perm()))
	}
	return os.Chmod(path, before.Mode().Perm())
}

// makeDirs is [os.MkdirAll] with a mode that the umask does not narrow.
func makeDirs(dir string, mode fs.FileMode) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	if err := makeDirs(filepath.Dir(dir), mode); err != nil {
		return err
	}
	if err := os.Mkdir(dir, mode); err != nil {
		return err
	}
	return os.Chmod(dir, mode)
}

// resolve follows links, also to a file that does not exist yet.
func resolve(path string) string {
	const mostLinks = 40
	for range mostLinks {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(dir, filepath.Base(path))
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return path
}
