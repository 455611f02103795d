package main

import (
	"context"
	"fmt"
	"iter"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
)

// listenA2A serves the least that an agent can be: it counts, and answers "ok".
func listenA2A() (address string, err error) {
	var count atomic.Int64
	executor := a2asrv.AgentExecutorFunc(func(context.Context, *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
		return func(yield func(a2a.Event, error) bool) {
			count.Add(1)
			yield(a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("ok")), nil)
		}
	})
	mux := http.NewServeMux()
	mux.Handle("/invoke", a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(executor)))
	mux.HandleFunc("/count", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, count.Load()) })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go func() { _ = http.Serve(listener, mux) }() // if this fails, so does the next call
	return "http://" + listener.Addr().String(), nil
}

// a2aInstance calls SendMessage over JSON-RPC. All callers share one client,
// which keeps a connection open for each.
type a2aInstance struct {
	server *server
	http   *http.Client
	client *a2aclient.Client
}

func startA2A(ctx context.Context, h *harness, _ string) (instance, error) {
	s, err := h.startServer(ctx, a2aName)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{MaxIdleConnsPerHost: maxCallers, DisableCompression: true}
	a := &a2aInstance{server: s, http: &http.Client{Transport: transport}}
	endpoints := []*a2a.AgentInterface{a2a.NewAgentInterface(s.address+"/invoke", a2a.TransportProtocolJSONRPC)}
	if a.client, err = a2aclient.NewFromEndpoints(ctx, endpoints, a2aclient.WithJSONRPCTransport(a.http)); err != nil {
		s.close()
		return nil, err
	}
	return a, nil
}

func (a *a2aInstance) send(ctx context.Context, texts []string) error {
	message := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(texts[0]))
	_, err := a.client.SendMessage(ctx, &a2a.SendMessageRequest{Message: message})
	return err
}

func (a *a2aInstance) received(ctx context.Context) (count int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.server.address+"/count", nil)
	if err != nil {
		return 0, err
	}
	response, err := a.http.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = fmt.Fscan(response.Body, &count)
	return count, err
}

func (a *a2aInstance) close() {
	a.http.CloseIdleConnections()
	a.server.close()
}
