package gmetad

import (
	"context"

	"github.com/ganglion/ganglion/internal/control"
)

// pack does at once the compaction that would come within hours, so that a short benchmark can count it.
func (s *Server) pack(ctx context.Context, _ *control.Call, _ struct{}) error {
	if err := s.history.Flush(); err != nil {
		return err
	}
	return s.history.Compact(ctx)
}
