package chart

import (
	"bytes"
	"image"
	"image/png"
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestEncodedPicturesDecodeToTheSamePixels(t *testing.T) {
	var e encoder
	for _, size := range []image.Point{{1, 1}, {397, 211}, {3, 70}} {
		want := image.NewRGBA(image.Rectangle{Max: size})
		_, _ = rand.NewChaCha8([32]byte{}).Read(want.Pix)
		for alpha := 3; alpha < len(want.Pix); alpha += 4 {
			want.Pix[alpha] = 0xff
		}
		if got, err := png.Decode(bytes.NewReader(e.encode(want))); err != nil || !reflect.DeepEqual(got, image.Image(want)) {
			t.Errorf("a picture of %v came back changed: %v", size, err)
		}
	}
}
