package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/ganglion/ganglion/internal/outbound"
)

const requestTimeout = 10 * time.Second

// address reads the receiver's URL.
func (d destination) address() (*url.URL, error) {
	text, err := outbound.Secret{Value: d.URL, File: d.URLFile, Setting: d.Directive}.Reveal()
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("%s must hold nothing but a URL that starts with http:// or https://", d.URLFile)
	}
	return address, nil
}

func (d destination) secret(setting string) (string, error) {
	return outbound.Secret{File: d.SecretFile, Setting: setting}.Reveal()
}

func (d destination) post(ctx context.Context, body any, token string) error {
	content, err := json.Marshal(body)
	if err != nil {
		return refusal{err}
	}
	return d.request(ctx, http.MethodPost, content, token)
}

// request keeps nothing of the answer but its status, as the rest may echo a secret.
func (d destination) request(ctx context.Context, method string, body []byte, token string) error {
	address, err := d.address()
	if err != nil {
		return err
	}
	trusted, err := outbound.TLSFiles{CA: d.CAFile}.Config()
	if err != nil {
		return err
	}
	request, err := outbound.NewRequest(ctx, method, address.String(), body)
	if err != nil {
		return err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	client := outbound.NewClient(outbound.Options{Timeout: requestTimeout, TLS: trusted, Transport: d.transport})
	defer client.CloseIdle()
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	return statusError(response.StatusCode)
}

func statusError(status int) error {
	err := fmt.Errorf("it answered %d %s", status, http.StatusText(status))
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity, http.StatusInternalServerError:
		return refusal{err}
	}
	if status/100 == 2 {
		return nil
	}
	return err
}
