package conf

import (
	"fmt"
	"strings"
	"testing"
)

func TestTokens(t *testing.T) {
	settings, _, err := ParseGmetad("test", []byte("data_source a localhost\nhttp_require_login on\r\nhttp_token grafana /a\r\nhttp_token \"a script\" \"/b c\"\n"))
	if err != nil || fmt.Sprint(settings.HTTP.TokenFiles) != "map[a script:/b c grafana:/a]" {
		t.Fatalf("got %+v, %v", settings, err)
	}
	for text, want := range map[string]string{"http_token /a": "give a user and then the file", "http_token a /a\nhttp_token a /b": "a has a token already"} {
		if _, _, err := ParseGmetad("test", []byte("data_source a localhost\n"+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}
