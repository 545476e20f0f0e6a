package connector

import "math/big"

// Decimal returns the number unscaled × 10^-scale, where unscaled is in
// big-endian two's complement, as Kafka Connect and Avro both store it.
func Decimal(unscaled []byte, scale int32) Value {
	v := sequence(KindDecimal, unscaled)
	v.scale = scale
	return v
}

// BigDecimal returns the number unscaled × 10^-scale, in the fewest bytes.
func BigDecimal(unscaled *big.Int, scale int32) Value {
	magnitude := unscaled
	if unscaled.Sign() < 0 {
		magnitude = new(big.Int).Not(unscaled)
	}
	bytes := magnitude.FillBytes(make([]byte, magnitude.BitLen()/8+1))
	if unscaled.Sign() < 0 {
		for i := range bytes {
			bytes[i] = ^bytes[i]
		}
	}
	return Decimal(bytes, scale)
}

// Scale returns the number of digits after a decimal's point.
func (v Value) Scale() int32 { return v.scale }

// Unscaled returns a decimal's digits as an integer.
func (v Value) Unscaled() *big.Int {
	bytes := elements[byte](v, v.kind == KindDecimal)
	n := new(big.Int).SetBytes(bytes)
	if len(bytes) > 0 && bytes[0]&0x80 != 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))))
	}
	return n
}
