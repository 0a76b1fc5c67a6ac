package login

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const bcryptOfHunter2 = "$2a$04$q3ubtU5CetpTYfxKRnCxo.hOlbseO9QSrYx2TqAwKeFBPlDpL7Rhm"

type table map[string]string

func (users table) Stored(_ context.Context, name string) (*string, error) {
	if stored, found := users[name]; found {
		return &stored, nil
	}
	return nil, nil
}

func (users table) Replace(_ context.Context, name, old, record string) error {
	if users[name] == old {
		users[name] = record
	}
	return nil
}

// The repository's .ci/agent starts the agents, and names their sockets.
func agentAt(variable string) *Agent {
	return NewAgent(os.Getenv(variable))
}

func expect(t *testing.T, status int, agent *Agent, users table, name, password string) http.Header {
	t.Helper()
	form := url.Values{"name": {name}, "password": {password}}
	request := httptest.NewRequest(http.MethodPost, "/login", strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response := httptest.NewRecorder()
	welcome := func(w http.ResponseWriter, _ string) { _, _ = io.WriteString(w, "Welcome") }
	Handler(agent, users, welcome)(response, request)
	if response.Code != status || (response.Body.String() == "Welcome") != (status == 200) {
		t.Fatalf("%s: got %d %s, want %d", name, response.Code, response.Body, status)
	}
	return response.Header()
}

func TestALoginMigratesABcryptUser(t *testing.T) {
	agent, users := agentAt("AGENT_SOCKET"), table{"alice": bcryptOfHunter2}
	expect(t, 401, agent, users, "alice", "guess")
	expect(t, 200, agent, users, "Alice", "hunter2")
	if !strings.HasPrefix(users["alice"], "$dmoprf$") {
		t.Fatal("the hash is still stored")
	}
	expect(t, 200, agent, users, "alice", "hunter2")
}

func TestEveryByteOfANewPasswordCounts(t *testing.T) {
	agent := agentAt("AGENT_SOCKET")
	record, err := agent.Hash(context.Background(), "caf\xe9")
	if err != nil {
		t.Fatal(err)
	}
	users := table{"bob": record}
	expect(t, 200, agent, users, "bob", "caf\xe9")
	expect(t, 401, agent, users, "bob", "caf\xe8")
	expect(t, 401, agent, users, "bob", strings.Repeat("x", 70_000))
	expect(t, 401, agent, users, "bob", strings.Repeat("x", 270_000))
}

func TestAnUnknownUserIsThrottled(t *testing.T) {
	agent := agentAt("AGENT_SOCKET")
	for guess := 0; guess < 5; guess++ {
		expect(t, 401, agent, table{}, "gopher", "guess")
	}
	if expect(t, 429, agent, table{}, "gopher", "guess").Get("Retry-After") == "" {
		t.Fatal("no Retry-After")
	}
}

func TestAnOutageIsNoWrongPassword(t *testing.T) {
	absent := NewAgent(filepath.Join(t.TempDir(), "absent.sock"))
	for _, agent := range []*Agent{agentAt("STRANDED_AGENT_SOCKET"), absent} {
		expect(t, 503, agent, table{"alice": bcryptOfHunter2}, "alice", "hunter2")
	}
}
