package mix

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"dsfs/internal/base/fault"
)

const (
	// MaxInputs is the most files in one mixture.
	MaxInputs = 1000
	// maxRows leaves room to add up numbers of rows.
	maxRows = 1 << 62
	// wholeWeight is what weights are scaled to, so that the order is computed with
	// integers, which every machine rounds alike.
	wholeWeight = 1 << 40
)

var errTooManyRows = fmt.Errorf("%w: a mix may have at most 2^62 rows", fault.ErrLimit)

// Options describe a mixture, either by Weights and Rows or by Epochs.
type Options struct {
	// Weights has one for each input. Only their ratios matter.
	Weights []float64
	Rows    int64
	// Epochs says, for each input, how many times its rows are given.
	Epochs []float64
	Seed   uint64
}

// Validate reports options that describe no mixture.
func (o Options) Validate() error {
	if max(len(o.Weights), len(o.Epochs)) > MaxInputs {
		return fmt.Errorf("%w: at most %d files can be mixed", fault.ErrLimit, MaxInputs)
	}
	if !allPositive(o.Epochs) {
		return errors.New("`epochs` must be a finite number above 0")
	}
	if !allPositive(o.Weights) {
		return errors.New("a `weight` must be a finite number above 0")
	}
	if o.Epochs == nil && o.Rows <= 0 {
		return errors.New("`rows` must be more than 0")
	}
	if o.Rows > maxRows {
		return errTooManyRows
	}
	return nil
}

func allPositive(numbers []float64) bool {
	for _, number := range numbers {
		if math.IsNaN(number) || number <= 0 || number >= 1e300 {
			return false
		}
	}
	return true
}

// String is part of a mixture's ID.
func (o Options) String() string {
	return fmt.Sprintf("weights %d rows %d epochs %v seed %d", o.scaledWeights(), o.Rows, o.Epochs, o.Seed)
}

func (o Options) scaledWeights() []int64 {
	var sum float64
	for _, weight := range o.Weights {
		sum += weight
	}
	var scaled []int64
	for _, weight := range o.Weights {
		scaled = append(scaled, int64(math.Round(weight/sum*wholeWeight)))
	}
	return scaled
}

// alternation gives the order of the inputs, which have these numbers of rows.
func (o Options) alternation(inputRows []int64) (alternation, error) {
	if o.Epochs == nil {
		return newAlternation(o.scaledWeights(), o.Rows, o.Seed), nil
	}
	var given []int64
	total := new(big.Int)
	for i, epochs := range o.Epochs {
		rows := timesDecimal(inputRows[i], epochs)
		total.Add(total, rows)
		given = append(given, rows.Int64())
	}
	if total.Cmp(big.NewInt(maxRows)) > 0 {
		return alternation{}, errTooManyRows
	}
	return newAlternation(given, total.Int64(), o.Seed), nil
}

// timesDecimal multiplies n by x as it was written, and rounds down. In floating
// point, 100 times 0.29 would come to 28.
func timesDecimal(n int64, x float64) *big.Int {
	product, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'e', -1, 64))
	product.Mul(product, big.NewRat(n, 1))
	return new(big.Int).Quo(product.Num(), product.Denom())
}
