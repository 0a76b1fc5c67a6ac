// Package login checks passwords through `dmoprf agent`.
package login

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"time"
)

// Refusal is any answer of the agent but success.
type Refusal struct {
	Status  int    `json:"-"`
	Code    string `json:"code"`
	Message string `json:"message"`
	// RetryAfter is in seconds, or 0 if waiting is not known to help.
	RetryAfter int `json:"retry_after"`
}

func (refusal *Refusal) Error() string {
	return fmt.Sprintf("dmoprf agent: %s: %s", refusal.Code, refusal.Message)
}

// IsWrongLogin is true for a wrong password, an unknown user, or more text than any login has.
func (refusal *Refusal) IsWrongLogin() bool {
	return refusal.Code == "wrong_password" || refusal.Code == "password_too_long" || refusal.Code == "too_large"
}

// Agent calls an agent. Any number of goroutines may share it.
type Agent struct {
	client http.Client
}

// NewAgent takes the path of the agent's socket. It does not connect yet.
func NewAgent(socket string) *Agent {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	// A connection to a socket costs next to nothing, and a new one cannot have gone stale.
	transport := &http.Transport{DialContext: dial, DisableKeepAlives: true}
	return &Agent{http.Client{Transport: transport, Timeout: time.Minute}}
}

// Hash makes a record, to store in place of a password's hash.
func (agent *Agent) Hash(ctx context.Context, password string) (string, error) {
	var answer struct{ Record string }
	err := agent.post(ctx, "/v1/hash", map[string]any{"password": exact(password)}, &answer)
	return answer.Record, err
}

// Verify gives no error only for a match, and then any record to store in place of stored.
// For an unknown user, stored is nil.
func (agent *Agent) Verify(ctx context.Context, name, password string, stored *string) (string, error) {
	var answer struct{ Replacement string }
	fields := map[string]any{"name": exact(name), "password": exact(password), "stored": stored}
	err := agent.post(ctx, "/v1/verify", fields, &answer)
	return answer.Replacement, err
}

// encoding/json would turn all bytes that are not UTF-8 into one character.
func exact(text string) map[string]string {
	return map[string]string{"hex": hex.EncodeToString([]byte(text))}
}

func (agent *Agent) post(ctx context.Context, path string, fields, answer any) error {
	body, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := agent.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return json.NewDecoder(response.Body).Decode(answer)
	}
	refusal := &Refusal{Status: response.StatusCode}
	if err := json.NewDecoder(response.Body).Decode(refusal); err != nil {
		return fmt.Errorf("dmoprf agent: status %d: %w", response.StatusCode, err)
	}
	return refusal
}
