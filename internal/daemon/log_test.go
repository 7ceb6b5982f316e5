package daemon

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func recordingLog() (*slog.Logger, *limiter, func() []string) {
	var mu sync.Mutex
	var lines []string
	limiter := newLimiter(func(_ slog.Level, line string) {
		mu.Lock()
		defer mu.Unlock()
		lines = append(lines, line)
	})
	return slog.New(newHandler(slog.LevelInfo, limiter)), limiter, func() (taken []string) {
		mu.Lock()
		defer mu.Unlock()
		taken, lines = lines, nil
		return taken
	}
}

func TestAFloodIsCountedAndHidesNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, limiter, take := recordingLog()
		for i := range 1000 {
			log.With("port", 1).Warn("bad packet", "sender", i)
		}
		log.Debug("hidden")
		log.Info("other", "name", "a\nb")
		if got := take(); len(got) != logBurst+1 || got[0] != "bad packet port=1 sender=0" || got[logBurst] != `other name="a\nb"` {
			t.Errorf("got %q", got)
		}

		time.Sleep(logWindow)
		synctest.Wait()
		log.Warn("bad packet")
		if got, want := take(), []string{"bad packet suppressed=990", "bad packet"}; !slices.Equal(got, want) || limiter.suppressed.Load() != 990 {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestChangingTextsAreBoundedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, limiter, take := recordingLog()
		for i := range 5 * logTexts {
			log.Warn(fmt.Sprint("message ", i))
		}
		limiter.flush()
		got := take()
		if want := fmt.Sprint("various messages suppressed=", 4*logTexts-logBurst); len(got) != logTexts+logBurst+1 || got[len(got)-1] != want {
			t.Errorf("%d lines, ending in %q", len(got), got[len(got)-1])
		}
	})
}

func TestALineStaysOneShortLine(t *testing.T) {
	var stderr strings.Builder
	(&output{name: "gmond", stderr: &stderr}).write(slog.LevelWarn, "a\nb"+strings.Repeat("c", 1<<20))
	if got := stderr.String(); strings.Count(got, "\n") != 1 || len(got) > 2*longestLine || !strings.Contains(got, "gmond warn: a bc") {
		t.Errorf("got %.100q, %d bytes", got, len(got))
	}
}
