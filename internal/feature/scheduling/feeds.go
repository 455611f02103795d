package scheduling

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
	"agentd/protocol"
)

// refreshEvery is how often a feed is read again.
const refreshEvery = 30 * time.Minute

var feeds = http.Client{
	Timeout:   time.Minute,
	Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
	CheckRedirect: func(r *http.Request, via []*http.Request) error {
		r.Header.Del("Referer")
		if len(via) > 5 || r.URL.Scheme != via[0].URL.Scheme {
			return errors.New("it redirects too often, or away from https")
		}
		return nil
	},
}

// fetch reads a feed. No error holds its address, which is the key to the calendar.
func fetch(ctx context.Context, name, address string) (client.CalendarRequest, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err == nil && strings.HasPrefix(u.Scheme, "webcal") {
		u.Scheme = "https"
	}
	if err != nil || u.Host == "" || (u.Scheme != "https" && (u.Scheme != "http" || !config.IsLoopback(u.Hostname()))) {
		return client.CalendarRequest{}, protocol.Invalid.Errorf("a feed's address starts with https:// or webcal://")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	var response *http.Response
	if err == nil {
		response, err = feeds.Do(request)
	}
	if err != nil {
		return client.CalendarRequest{}, fmt.Errorf(
			"the feed cannot be reached: %s",
			strings.ReplaceAll(fmt.Sprint(errors.Unwrap(err)), u.Hostname(), "its host"),
		)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return client.CalendarRequest{}, fmt.Errorf(
			"the feed answered %d %s",
			response.StatusCode,
			http.StatusText(response.StatusCode),
		)
	}
	r, err := client.ReadCalendar(name, response.Body)
	r.URL = address
	return r, err
}

// refresh reads each feed when it is due, until ctx ends.
func (f *feature) refresh(ctx context.Context) {
	for {
		var wake <-chan time.Time
		all, _ := store.Read(
			f.db,
			func(tx *store.Tx) (all []stored, _ error) { // a damaged store shows in every command
				for _, s := range f.calendars.All(tx) {
					all = append(all, s)
				}
				return all, nil
			},
		)
		for _, s := range all {
			if !s.Feed {
				continue
			}
			if wake = time.After(time.Minute); time.Since(s.Tried.Local()).Abs() >= refreshEvery {
				f.refreshOne(ctx, s)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-f.added:
		case <-wake:
		}
	}
}

// refreshOne keeps the last good copy if it fails.
func (f *feature) refreshOne(ctx context.Context, s stored) {
	r, failure := fetch(ctx, s.Name, f.secret(s).URL)
	_ = f.db.Update(func(tx *store.Tx) (err error) { // it is due again in a minute
		switch now, _ := f.calendars.Get(tx, nameKey(s.Name)); {
		case ctx.Err() != nil || !bytes.Equal(now.Secret, s.Secret): // it was removed or replaced meanwhile
		case failure == nil:
			_, err = f.put(tx, r)
		default:
			s.Tried, s.Failure = protocol.At(time.Now()), failure.Error()
			f.calendars.Put(tx, nameKey(s.Name), s)
		}
		return err
	})
}
