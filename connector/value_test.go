package connector_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/connector"
)

func TestDecimalsKeepTheirValueInTheFewestBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := new(big.Int).Lsh(big.NewInt(rapid.Int64().Draw(t, "n")), rapid.UintRange(0, 70).Draw(t, "shift"))
		decimal := connector.BigDecimal(n, 2)
		if decimal.Unscaled().Cmp(n) != 0 {
			t.Fatalf("%v came back as %v", n, decimal.Unscaled())
		}
		if b := decimal.Bytes(); len(b) > 1 && connector.Decimal(b[1:], 2).Equal(decimal) {
			t.Fatalf("%x has a needless byte", b)
		}
	})
}

func TestACloneOutlivesItsBatch(t *testing.T) {
	build := func(memory []byte) connector.Value {
		return connector.Map([]connector.Field{{Name: connector.Text(memory).Text(), Value: connector.Array([]connector.Value{
			connector.Text(memory), connector.Decimal(memory, 3),
			connector.Pairs([]connector.Pair{{Key: connector.Int32(1), Value: connector.Bytes(memory)}}),
		})}})
	}
	memory := []byte("abc")
	original := build(memory)
	clone := original.Clone()
	clear(memory)
	if want := build([]byte("abc")); !clone.Equal(want) || original.Equal(want) {
		t.Errorf("the clone is %v and the original %v", clone, original)
	}
}

func TestWhatAnArenaHandsOutNeverOverlaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var arena connector.Arena
		for range 3 {
			var taken [][]byte
			for i, size := range rapid.SliceOfN(rapid.IntRange(0, 300), 0, 30).Draw(t, "sizes") {
				content := bytes.Repeat([]byte{byte(i)}, size)
				if rapid.Bool().Draw(t, "appended") {
					taken = append(taken, arena.Keep(append(arena.Buffer(), content...)))
				} else {
					taken = append(taken, append(arena.Bytes(size)[:0], content...))
				}
			}
			for i, got := range taken {
				if got == nil || bytes.Count(got, []byte{byte(i)}) != len(got) {
					t.Fatalf("piece %d holds %v", i, got)
				}
			}
			arena.Reset()
		}
	})
}

func TestTheOutermostErrorClassWins(t *testing.T) {
	transient := fmt.Errorf("wrapped: %w", connector.Transient(errors.New("away")))
	permanent := connector.Permanent(transient)
	if !connector.IsTransient(transient) || connector.IsPermanent(transient) || connector.IsTransient(permanent) || !connector.IsPermanent(permanent) {
		t.Error("an error has the wrong class")
	}
}
