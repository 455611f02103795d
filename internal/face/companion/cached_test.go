package companion

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestCachedFollowsItsFilesAndOutwaitsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "settings")
		computed, proceed := 0, make(chan bool, 2)
		get := Cached(func() []string { return []string{file} }, func() (int, error) {
			<-proceed
			computed++
			return computed, nil
		})
		expect := func(want int, wantErr error) {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if got, err := get(ctx); got != want || !errors.Is(err, wantErr) {
				t.Fatalf("got %d and %v, want %d and %v", got, err, want, wantErr)
			}
		}
		proceed <- true
		expect(1, nil)
		expect(1, nil)

		if err := os.WriteFile(file, []byte("changed"), 0o600); err != nil {
			t.Fatal(err)
		}
		expect(0, context.DeadlineExceeded) // and never the answer from before the change
		expect(0, context.DeadlineExceeded)
		proceed <- true
		expect(2, nil)
	})
}
