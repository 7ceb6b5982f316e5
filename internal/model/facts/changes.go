package facts

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

const (
	// MaxParts is how many metrics one member's changes may fill.
	MaxParts = 8
	// maxPart leaves room for the metric's name and attributes: stock gmond cuts a tag off at 1,023 bytes, which breaks its XML.
	maxPart = 750
	// maxAge is far above what a Recorder keeps, and keeps arithmetic on times from overflowing.
	maxAge = 1 << 20

	changesVersion = "v1"
)

// ChangeLog is one part of a member's recent changes. Its text is
//
//	v1 120;serving:14=hangs,6=served;role/main:14=candidate,7=follower
//
// Values and groups are escaped as in a URL's query, so the text holds nothing
// that XML must escape.
type ChangeLog struct {
	// Watched is for how many seconds before sending the agent had been watching without a break.
	Watched int64
	Tracks  []Track
}

// Track is the recent changes of one fact, oldest first. It is never empty.
type Track struct {
	Fact    Fact
	Group   string
	Changes []Change
}

// Change is a fact taking a value. The empty value means that it is no longer known.
type Change struct {
	Age   int64 // seconds before the metric was sent
	Value string
}

// String returns the metric's value.
func (l ChangeLog) String() string {
	fields := []string{changesVersion + " " + strconv.FormatInt(l.Watched, 10)}
	for _, track := range l.Tracks {
		fields = append(fields, track.String())
	}
	return strings.Join(fields, ";")
}

func (t Track) String() string {
	name := infos[t.Fact].Suffix
	if t.Group != "" {
		name += "/" + url.QueryEscape(t.Group)
	}
	changes := make([]string, len(t.Changes))
	for i, change := range t.Changes {
		changes[i] = strconv.FormatInt(change.Age, 10) + "=" + url.QueryEscape(change.Value)
	}
	return name + ":" + strings.Join(changes, ",")
}

// ParseChanges reads one part. It skips facts that it does not know, which a later release may send.
func ParseChanges(text string) (ChangeLog, error) {
	header, tracks, _ := strings.Cut(text, ";")
	version, watched, _ := strings.Cut(header, " ")
	if version != changesVersion {
		return ChangeLog{}, errors.New("the changes are not of version " + changesVersion)
	}
	var log ChangeLog
	var err error
	if log.Watched, err = parseAge(watched, maxAge); err != nil {
		return ChangeLog{}, err
	}
	for field := range strings.FieldsFuncSeq(tracks, func(r rune) bool { return r == ';' }) {
		name, changes, _ := strings.Cut(field, ":")
		suffix, group, _ := strings.Cut(name, "/")
		fact, known := lookup(suffix, group != "")
		if !known || fact == Changes {
			continue
		}
		track, err := parseTrack(fact, group, changes)
		if err != nil {
			return ChangeLog{}, fmt.Errorf("the changes of %s: %w", suffix, err)
		}
		log.Tracks = append(log.Tracks, track)
	}
	return log, nil
}

func parseTrack(fact Fact, group, changes string) (track Track, err error) {
	track.Fact = fact
	if track.Group, err = url.QueryUnescape(group); err != nil {
		return Track{}, err
	}
	oldest := int64(maxAge)
	for field := range strings.SplitSeq(changes, ",") {
		age, escaped, found := strings.Cut(field, "=")
		if !found {
			return Track{}, errors.New("a change is not AGE=VALUE")
		}
		if oldest, err = parseAge(age, oldest); err != nil {
			return Track{}, err
		}
		value, err := url.QueryUnescape(escaped)
		if err != nil {
			return Track{}, err
		}
		track.Changes = append(track.Changes, Change{Age: oldest, Value: value})
	}
	return track, nil
}

func parseAge(text string, most int64) (int64, error) {
	age, err := strconv.ParseInt(text, 10, 64)
	if err != nil || age < 0 || age > most {
		return 0, fmt.Errorf("an age is not a whole number from 0 to %d", most)
	}
	return age, nil
}
