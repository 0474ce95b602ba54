package starter

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/transitdb/transit/schemas"
)

// tokenMemory is how long a token is trusted without asking Postgres, and so how soon a revocation takes hold.
const tokenMemory = time.Second

type knownCaller struct {
	schemas.Caller

	until time.Time
}

// Authenticate returns the holder of a token.
func (s *Service) Authenticate(ctx context.Context, token string) (schemas.Caller, error) {
	key, now := sha256.Sum256([]byte(token)), time.Now()
	s.mu.Lock()
	known := s.callers[key]
	s.mu.Unlock()
	if now.Before(known.until) {
		return known.Caller, nil
	}
	caller, err := s.store.Authenticate(ctx, token)
	if err == nil {
		s.mu.Lock()
		s.callers[key] = knownCaller{caller, now.Add(tokenMemory)}
		s.mu.Unlock()
	}
	return caller, err
}

// SignIn opens a console session for a viewer's or an operator's token, and returns its secret.
func (s *Service) SignIn(ctx context.Context, token string) (session string, err error) {
	caller, err := s.store.Authenticate(ctx, token)
	if err == nil {
		err = requirePerson(caller)
	}
	if err != nil {
		return "", err
	}
	return s.store.OpenSession(ctx, token)
}

// SignInWithTicket exchanges the secret of a sign-in link for that of a session.
func (s *Service) SignInWithTicket(ctx context.Context, ticket string) (session string, err error) {
	return s.store.RedeemTicket(ctx, ticket)
}

// SignedIn returns whose session this is. It asks Postgres each time, so every server sees a revocation at once.
func (s *Service) SignedIn(ctx context.Context, session string) (schemas.Caller, error) {
	caller, err := s.store.SessionHolder(ctx, session)
	if err != nil {
		return caller, err
	}
	return caller, requirePerson(caller)
}

// SignOut ends a session.
func (s *Service) SignOut(ctx context.Context, session string) error {
	return s.store.CloseSession(ctx, session)
}

// The console shows every source and consumer, which the token of just one must not see.
func requirePerson(caller schemas.Caller) error {
	if caller.Role != schemas.RoleViewer && caller.Role != schemas.RoleOperator {
		return schemas.Refuse(schemas.Forbidden, "a %s token cannot sign in: use a viewer's or an operator's", caller.Role)
	}
	return nil
}

// actionOf is what the audit log records. Anyone can claim a name, so the token's goes with it.
func actionOf(caller schemas.Caller, note schemas.Note) schemas.Action {
	action := schemas.Action{Operator: caller.Name, Reason: note.Reason}
	if note.Operator != "" && note.Operator != caller.Name {
		action.Operator = note.Operator + " (token " + caller.Name + ")"
	}
	return action
}
