//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"agentd/client"
	"agentd/internal/edge/web"
	"agentd/internal/face/metrics"
)

// fetch returns the body, and an error unless the status is as wanted.
func fetch(ctx context.Context, url, host string, want int) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	request.Host, request.Close = host, true
	response, err := new(http.Transport).RoundTrip(request) // through no proxy
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != want {
		err = fmt.Errorf("%s answers %s: %s", url, response.Status, body)
	}
	return string(body), err
}

func TestMetricsParseAndNameNobody(t *testing.T) {
	t.Parallel()
	ctx, listen := t.Context(), "/ip4/"+loopback()+"/tcp/0"
	alice := newAgent(t, "alice", `metrics = "127.0.0.1:0"`, "--listen", listen)
	bob := newAgent(t, "bob", "", "--listen", listen)
	alice.start()
	bob.start()
	must(t, pair(ctx, alice.home, bob.home, "spouse"))
	args := []string{"send", "alice", "marzipan", "--wait", patience.String(), "--home", bob.home}
	must(t, exec.CommandContext(ctx, "agentd", args...).Run())
	_, err := call(ctx, alice.home, client.Rotate, client.None{})
	must(t, err)

	served := regexp.MustCompile(`(http://\S+)/metrics`)
	if served.Match(tail(bob.home + ".log")) {
		t.Error("bob serves metrics unasked")
	}
	log, err := os.ReadFile(alice.home + ".log")
	must(t, err)
	url := string(served.FindSubmatch(log)[1])
	var text string
	must(t, poll(func() (err error) { // the same address serves the daemon that has the new keys
		if strings.Count(string(tail(alice.home+".log")), "msg=ready") < 2 {
			return io.ErrNoProgress
		}
		text, err = fetch(ctx, url+"/metrics", "", http.StatusOK)
		return err
	}))
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	must(t, err)
	for name, want := range map[string]float64{"agentd_unread_messages": 1, "agentd_peers": 1, "agentd_last_backup_time_seconds": 0} {
		if got := families[name].GetMetric(); len(got) != 1 || got[0].GetGauge().GetValue() != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	if named := regexp.MustCompile(`(?i)alice|bob|marzipan|[a-z2-7]{52}`).FindString(text); named != "" {
		t.Errorf("the metrics hold %q", named)
	}

	must(t, exec.CommandContext(ctx, "agentd", "halt", "--home", alice.home).Run())
	_, err = fetch(ctx, url+"/healthz", "", http.StatusOK)
	must(t, err)
	_, err = fetch(ctx, url+"/metrics", "rebound.example", http.StatusForbidden)
	must(t, err)
}

// A kubelet names the pod's address as the host, and goes by the status alone.
func TestAProbeSeesWhetherTheDaemonAnswers(t *testing.T) {
	t.Parallel()
	alice := newAgent(t, "alice", "", "--no-p2p")
	redialer := client.NewRedialer(alice.home)
	defer redialer.Close()
	l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	go func() { _ = web.ServeAnyHost(t.Context(), l, metrics.Handler(redialer.Conn)) }()
	probe := func(want int) {
		t.Helper()
		_, err := fetch(t.Context(), "http://"+l.Addr().String()+"/healthz", "pod.example:9464", want)
		must(t, err)
	}
	probe(http.StatusServiceUnavailable)
	alice.start()
	probe(http.StatusOK)
	alice.stop()
	probe(http.StatusServiceUnavailable)
}
