package budget

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

func TestTheLargestClaimIsRefusedFirst(t *testing.T) {
	b := New(1000)
	large, small := b.Claim(), b.Claim()
	for range 100 {
		_ = large.Grow(10)
	}
	if used := b.Usage().Used; used != 750 {
		t.Errorf("one claim took %d of 1000, want three quarters", used)
	}
	if err := small.Grow(100); err != nil {
		t.Errorf("a small claim beside it: %v", err)
	}
	if err := large.Grow(1); !errors.Is(err, ErrExceeded) {
		t.Errorf("the large claim grew again: %v", err)
	}
}

func TestClaimsNeverPassTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := New(1000)
		claims := []*Claim{b.Claim(), b.Claim(), b.Claim(), b.LastingClaim(), b.LastingClaim(), b.LastingClaim()}
		sizes := make([]int64, len(claims))
		for range 50 {
			i, size := rapid.IntRange(0, 5).Draw(t, "claim"), rapid.Int64Range(0, 900).Draw(t, "size")
			if claims[i].Resize(size) == nil {
				sizes[i] = size
			} else if size <= sizes[i] {
				t.Fatalf("shrinking from %d to %d failed", sizes[i], size)
			}
			lasting := sizes[3] + sizes[4] + sizes[5]
			if total := sizes[0] + sizes[1] + sizes[2] + lasting; total != b.Usage().Used || total > 1000 || lasting > 700 {
				t.Fatalf("the claims are %v, and the budget counts %d", sizes, b.Usage().Used)
			}
		}
	})
}

func TestOnlySlowReadersAreCharged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, evicted := New(1000), 0
		read := func() func() { return b.ChargeIfSlow(func() int64 { return 150 }, func() { evicted++ }) }
		quick, slow := read(), read()
		time.Sleep(time.Second)
		quick()
		slower := read()
		time.Sleep(time.Minute)
		synctest.Wait()
		if used := b.Usage().Used; used != 150 || evicted != 1 {
			t.Errorf("%d bytes are used and %d readers were evicted, want 150 and 1", used, evicted)
		}
		slow()
		slower()
		if used := b.Usage().Used; used != 0 {
			t.Errorf("%d bytes are still used", used)
		}
	})
}

func TestSlowReadersLeaveThePollsTheirRoom(t *testing.T) {
	b := New(1000)
	for range 1000 {
		_ = b.SpareClaim().Grow(5)
	}
	if err := errors.Join(b.LastingClaim().Grow(400), b.Claim().Grow(200)); err != nil {
		t.Error(err)
	}
}
