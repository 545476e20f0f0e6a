package protobuf

import (
	"fmt"
	"math/big"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
)

// isUint64 reports whether the field has numbers that only a decimal holds in Connect.
func (f *field) isUint64() bool {
	return f.encoding == protoreflect.Uint64Kind || f.encoding == protoreflect.Fixed64Kind
}

func wholeDecimal(n uint64) connector.Value {
	return connector.BigDecimal(new(big.Int).SetUint64(n), 0)
}

// unsignedBits takes an integer or a whole decimal.
func (f *field) unsignedBits(v connector.Value) (uint64, error) {
	if v.Kind() != connector.KindDecimal {
		n, err := fit.Int(v, connector.KindInt64)
		if n < 0 {
			return 0, f.outOfRange()
		}
		return uint64(n), err
	}
	v, err := fit.Decimal(v, 0)
	if err != nil {
		return 0, err
	}
	if n := v.Unscaled(); n.IsUint64() {
		return n.Uint64(), nil
	}
	return 0, f.outOfRange()
}

func (f *field) outOfRange() error {
	return fmt.Errorf("the number is out of range for %s", f.encoding)
}
