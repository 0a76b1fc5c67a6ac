package login

import (
	"context"
	"errors"
	"log"
	"net/http"
	"strconv"
	"strings"
)

// Users is your table.
type Users interface {
	// Stored gives a user's record or hash, or nil if there is no such user. The name must match
	// byte for byte: if "bób" found bob, their shared rate would show that he exists.
	Stored(ctx context.Context, name string) (*string, error)
	// Replace stores record only where old is still stored, so that it undoes no change of password.
	Replace(ctx context.Context, name, old, record string) error
}

// Handler takes a login form, and calls welcome if its password is right.
func Handler(agent *Agent, users Users, welcome func(w http.ResponseWriter, name string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name := strings.ToLower(r.PostFormValue("name"))
		err := logIn(r.Context(), agent, users, name, r.PostFormValue("password"))
		var refusal *Refusal
		isRefusal := errors.As(err, &refusal)
		switch {
		case err == nil:
			welcome(w, name)
		case isRefusal && refusal.IsWrongLogin():
			http.Error(w, "Wrong name or password.", http.StatusUnauthorized)
		case isRefusal && refusal.Status == http.StatusTooManyRequests:
			if refusal.RetryAfter > 0 {
				w.Header().Set("Retry-After", strconv.Itoa(refusal.RetryAfter))
			}
			http.Error(w, "Too many attempts. Try again later.", http.StatusTooManyRequests)
		default:
			log.Print(err)
			http.Error(w, "Passwords cannot be checked now.", http.StatusServiceUnavailable)
		}
	}
}

func logIn(ctx context.Context, agent *Agent, users Users, name, password string) error {
	stored, err := users.Stored(ctx, name)
	if err != nil {
		return err
	}
	replacement, err := agent.Verify(ctx, name, password, stored)
	if err != nil {
		return err
	}
	if replacement != "" {
		// If this fails, the login stands, and the next one tries again.
		if err := users.Replace(ctx, name, *stored, replacement); err != nil {
			log.Print(err)
		}
	}
	return nil
}
