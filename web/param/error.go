package param

import (
	"errors"
	"fmt"
	"net/http"
)

// Error is a refusal whose message is meant for the client.
type Error struct {
	Status    int    `json:"-"`
	Message   string `json:"error"`
	Parameter string `json:"parameter,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Bad is a 400 that names the parameter at fault.
func Bad(name, format string, args ...any) error {
	return &Error{http.StatusBadRequest, "parameter " + name + ": " + fmt.Sprintf(format, args...), name}
}

// NotFound is a 404 for the thing that a parameter names.
func NotFound(name, format string, args ...any) error {
	return &Error{http.StatusNotFound, fmt.Sprintf(format, args...), name}
}

// Refuse is any other refusal.
func Refuse(status int, format string, args ...any) error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// Explain returns err as a refusal. One that is not the client's fault is a 500.
func Explain(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	return &Error{Status: http.StatusInternalServerError, Message: err.Error()}
}
