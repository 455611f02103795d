package companion

import (
	"context"
	"fmt"
	"os"
	"strings"
)

// Cached returns compute's result, worked out anew whenever one of files has changed. A
// caller waits only until its context ends, so a file that never ends holds up nobody.
func Cached[T any](files func() []string, compute func() (T, error)) func(context.Context) (T, error) {
	type outcome struct {
		version string
		value   T
		err     error
	}
	// Whoever takes the outcome out may replace it, so one computation runs at a time.
	latest := make(chan outcome, 1)
	latest <- outcome{version: "none"}
	return func(ctx context.Context) (none T, _ error) {
		var o outcome
		select {
		case o = <-latest:
		case <-ctx.Done():
			return none, ctx.Err()
		}
		fresh := make(chan outcome, 1)
		go func() {
			if version := versionOf(files()); version != o.version {
				o.version = version
				o.value, o.err = compute()
			}
			latest <- o
			fresh <- o
		}()
		select {
		case o := <-fresh:
			return o.value, o.err
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}

func versionOf(files []string) string {
	var version strings.Builder
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			fmt.Fprintln(&version, file, info.Size(), info.Mode(), info.ModTime().UnixNano())
		}
	}
	return version.String()
}
