package text

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"dsfs/internal/content/columnar/column"
)

const secondsPerDay = 24 * 60 * 60

// scalar writes, without quotes, a value that never needs an escape.
func (w *Writer) scalar(field *column.Field, value []byte) {
	switch field.Kind {
	case column.Bool:
		w.buffer = strconv.AppendBool(w.buffer, value[0] != 0)
	case column.Int:
		w.buffer = appendInt(w.buffer, column.Signed(value))
	case column.Uint:
		w.buffer = appendPadded(w.buffer, column.Unsigned(value), 1)
	case column.Float:
		w.buffer = appendFloat(w.buffer, float(value), field.Width)
	case column.Decimal:
		if len(value) > column.MaxDigits {
			w.err = column.Corrupt("a decimal in %q has %d bytes", field.Name, len(value))
			return
		}
		w.buffer = appendDecimal(w.buffer, field, value)
	case column.Date:
		days := column.Signed(value)
		if field.Width == 8 {
			days, _ = divide(days, 1000*secondsPerDay)
		}
		w.buffer = appendDate(w.buffer, days)
	case column.Time:
		w.buffer = appendTime(w.buffer, column.Signed(value), field.Scale)
	case column.Timestamp:
		w.buffer = appendTimestamp(w.buffer, field, value)
	case column.Interval:
		w.buffer = appendInterval(w.buffer, value)
	case column.UUID:
		w.buffer = fmt.Appendf(w.buffer, "%x-%x-%x-%x-%x", value[:4], value[4:6], value[6:8], value[8:10], value[10:])
	default:
		w.pieces(value, base64.StdEncoding.AppendEncode)
	}
}

// float reads an IEEE 754 number of 2, 4 or 8 bytes.
func float(value []byte) float64 {
	bits := column.Unsigned(value)
	switch len(value) {
	case 8:
		return math.Float64frombits(bits)
	case 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	sign := 1 - 2*float64(bits>>15)
	exponent := int(bits >> 10 & 31)
	fraction := float64(bits & 1023)
	switch {
	case exponent == 0:
		return math.Ldexp(sign*fraction, -24)
	case exponent < 31:
		return math.Ldexp(sign*(1024+fraction), exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

// shortestHalf gives the number with the fewest digits that rounds to the float16 value.
func shortestHalf(value float64) float64 {
	for digits := range 5 {
		// More rounds to a power of two from above than from below.
		for _, near := range [...]float64{value, value * (1 + 0x1p-12)} {
			short, _ := strconv.ParseFloat(strconv.FormatFloat(near, 'e', digits, 64), 64)
			_, exponent := math.Frexp(short)
			if step := math.Ldexp(1, max(exponent-11, -24)); math.RoundToEven(short/step)*step == value {
				return short
			}
		}
	}
	return value
}

// appendFloat writes the fewest digits that read back as value in width bytes.
func appendFloat(dst []byte, value float64, width int) []byte {
	bits := 64
	small := 1e-5
	large := 1e16
	switch {
	case math.IsInf(value, 1):
		return append(dst, "inf"...)
	case math.IsInf(value, -1):
		return append(dst, "-inf"...)
	case math.IsNaN(value):
		return append(dst, "NaN"...)
	case width == 4:
		bits = 32
		small = float64(float32(small))
		large = float64(float32(large))
	case width == 2:
		value = shortestHalf(value)
	}
	size := math.Abs(value)
	if size != 0 && (size < small || size >= large) {
		dst = strconv.AppendFloat(dst, value, 'e', -1, bits)
		if n := len(dst); dst[n-3] == '-' && dst[n-2] == '0' {
			dst = append(dst[:n-2], dst[n-1]) // e-07 becomes e-7
		}
		return dst
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, value, 'f', -1, bits)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

func appendDecimal(dst []byte, field *column.Field, value []byte) []byte {
	var room [32]byte
	value = append(room[:0], value...)
	if !field.BigEndian {
		slices.Reverse(value)
	}
	start := len(dst)
	dst = appendInteger(dst, value)
	if dst[start] == '-' {
		start++
	}
	if field.Scale <= 0 {
		for i := 0; i > field.Scale && dst[start] != '0'; i-- {
			dst = append(dst, '0')
		}
		return dst
	}
	if missing := field.Scale + 1 - (len(dst) - start); missing > 0 {
		dst = slices.Insert(dst, start, bytes.Repeat([]byte{'0'}, missing)...)
	}
	return slices.Insert(dst, len(dst)-field.Scale, '.')
}

// appendInteger writes a big-endian two's complement number of any size.
func appendInteger(dst, value []byte) []byte {
	var small int64
	if len(value) > 0 && value[0] >= 0x80 {
		small = -1
	}
	negative := small < 0
	for _, b := range value {
		if small<<8>>8 != small {
			large := new(big.Int).SetBytes(value)
			if negative {
				large.Sub(large, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(value))))
			}
			return large.Append(dst, 10)
		}
		small = small<<8 | int64(b)
	}
	return appendInt(dst, small)
}

// divide rounds down, so that the remainder is never negative.
func divide(a, b int64) (quotient, remainder int64) {
	quotient = a / b
	remainder = a % b
	if remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

// appendDate gives a year outside 0000 to 9999 its sign, as ISO 8601 does.
func appendDate(dst []byte, days int64) []byte {
	// The calendar repeats every 400 years, which keeps any date within time's range.
	cycles, days := divide(days, 146097)
	yearInCycle, month, day := time.Unix(days*secondsPerDay, 0).UTC().Date()
	year := 400*cycles + int64(yearInCycle)
	if year < 0 {
		dst = append(dst, '-')
		year = -year
	} else if year > 9999 {
		dst = append(dst, '+')
	}
	dst = append(appendPadded(dst, uint64(year), 4), '-')
	dst = append(appendPadded(dst, uint64(month), 2), '-')
	return appendPadded(dst, uint64(day), 2)
}

func ticksPerSecond(scale int) int64 { return [...]int64{1, 1e3, 1e6, 1e9}[scale/3] }

func appendTime(dst []byte, ticks int64, scale int) []byte {
	size := uint64(ticks)
	second := uint64(ticksPerSecond(scale))
	if ticks < 0 {
		dst = append(dst, '-')
		size = -size
	}
	seconds := size / second
	dst = append(appendPadded(dst, seconds/3600, 2), ':')
	dst = append(appendPadded(dst, seconds/60%60, 2), ':')
	dst = appendPadded(dst, seconds%60, 2)
	if scale > 0 {
		dst = appendPadded(append(dst, '.'), size%second, scale)
	}
	return dst
}

func appendTimestamp(dst []byte, field *column.Field, value []byte) []byte {
	const julianEpoch, microsecondsPerDay = 2440588, secondsPerDay * 1_000_000
	days, ticks := divide(column.Signed(value[:8]), secondsPerDay*ticksPerSecond(field.Scale))
	if len(value) == 12 {
		// Spark's microseconds wrap around in the far future, as it adds the Julian epoch.
		days += column.Signed(value[8:]) - julianEpoch
		if days < math.MinInt64/microsecondsPerDay-1 {
			days, ticks = divide(days*microsecondsPerDay+ticks/1000, microsecondsPerDay)
			ticks *= 1000
		}
	}
	dst = appendTime(append(appendDate(dst, days), 'T'), ticks, field.Scale)
	if field.UTC {
		dst = append(dst, 'Z')
	}
	return dst
}

func appendInterval(dst, value []byte) []byte {
	var months, days, nanoseconds int64
	switch len(value) {
	case 4:
		months = column.Signed(value)
	case 8:
		days = column.Signed(value[:4])
		nanoseconds = 1e6 * column.Signed(value[4:])
	case 12:
		months = int64(column.Unsigned(value[:4]))
		days = int64(column.Unsigned(value[4:8]))
		nanoseconds = 1e6 * int64(column.Unsigned(value[8:]))
	default:
		months = column.Signed(value[:4])
		days = column.Signed(value[4:8])
		nanoseconds = column.Signed(value[8:])
	}
	return fmt.Appendf(dst, `{"months":%d,"days":%d,"nanoseconds":%d}`, months, days, nanoseconds)
}
