package rows

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"dsfs/internal/base/order"
)

// This file follows docs/formats/orders.md step by step, on plain lists. It shares only the
// generator and the permutation P with the program.

func part[T any](rows []T, k, n int) []T { return rows[k*len(rows)/n : (k+1)*len(rows)/n] }

func permuted[T any](rows []T, keys ...uint64) []T {
	table := make([]int32, len(rows))
	order.New(keys...).Shuffle(table)
	result := make([]T, len(rows))
	for place, from := range table {
		result[place] = rows[from]
	}
	return result
}

func shuffled(rows []record, seed uint64) []record {
	const strata = 16
	var queues [strata][]record
	rotations := order.New(seed, 0)
	rest := rows
	for s := range queues {
		size := (len(rows) + strata - 1 - s) / strata
		moved := rotations.Below(int64(max(size, 1)))
		queues[s] = slices.Concat(rest[moved:size], rest[:moved])
		rest = rest[size:]
	}
	rounds := 1
	if len(rows) > 8192 {
		rounds = 8 * ((len(rows) + 65535) / 65536)
	}
	var result []record
	for round := range rounds {
		first := len(result)
		end := first + len(part(rows, round, rounds))
		var blocks []record
		for s := range queues {
			for place := first; place < end; place++ {
				if place%strata == s {
					blocks = append(blocks, queues[s][0])
					queues[s] = queues[s][1:]
				}
			}
		}
		result = append(result, permuted(blocks, seed, 1, uint64(first))...)
	}
	return result
}

// filtered gives the rows whose number, counted from 0, is wanted.
func filtered(rows []record, wanted func(number int) bool) []record {
	var result []record
	for i, row := range rows {
		if wanted(i) {
			result = append(result, row)
		}
	}
	return result
}

func sampled(rows []record, count int, seed uint64, rest bool) []record {
	chosen := make([]bool, len(rows))
	for i := range min(count, len(rows)) {
		chosen[order.NewPermutation(int64(len(rows)), seed).At(int64(i))] = true
	}
	return filtered(rows, func(i int) bool { return chosen[i] != rest })
}

func ranked(rows []record, k, n, lanes, from int) []record {
	var result []record
	for place := from + k; place < len(rows)/lanes*lanes; place += n {
		result = append(result, part(rows, place%lanes, lanes)[place/lanes])
	}
	return result
}

// mixed gives total rows of inputs, which have these whole weights.
func mixed(inputs [][]record, weights []int, total int, seed uint64) []record {
	queues := make([][]record, len(inputs))
	passes := make([]uint64, len(inputs))
	var result []record
	for first := 0; first < total; first += 128 {
		before := shares(first, weights)
		var owed []int
		for input, share := range shares(min(first+128, total), weights) {
			owed = append(owed, slices.Repeat([]int{input}, share-before[input])...)
		}
		for _, input := range permuted(owed, seed, 3, uint64(first)) {
			if len(queues[input]) == 0 {
				queues[input] = shuffled(inputs[input], order.New(seed, 4, uint64(input), passes[input]).Uint64())
				passes[input]++
			}
			result = append(result, queues[input][0])
			queues[input] = queues[input][1:]
		}
	}
	return result
}

func shares(places int, weights []int) []int {
	if len(weights) == 1 {
		return []int{places}
	}
	if places == 0 {
		return make([]int, len(weights))
	}
	half := len(weights) / 2
	first := (places*sum(weights[:half]) + sum(weights)/2) / sum(weights)
	return slices.Concat(shares(first, weights[:half]), shares(places-first, weights[half:]))
}

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}

// randomView gives the name of a line view, and the rows that it shows.
func randomView(r *rand.Rand, rows []record) (string, []record) {
	n := 1 + r.IntN(3)
	k := r.IntN(n)
	seed := r.Uint64N(100)
	switch r.IntN(7) {
	case 0:
		return fmt.Sprintf("@part=%dof%d", k, n), part(rows, k, n)
	case 1:
		return fmt.Sprintf("@part=%dof%d,even", k, n), part(rows, k, n)[:len(rows)/n]
	case 2:
		return fmt.Sprintf("@every=%dof%d", k, n), filtered(rows, func(i int) bool { return i%n == k })
	case 3:
		count := 1 + r.IntN(len(rows)+2)
		return fmt.Sprintf("@sample=%d,seed=%d", count, seed), sampled(rows, count, seed, false)
	case 4:
		return fmt.Sprintf("@sample=20%%,seed=%d,rest", seed), sampled(rows, len(rows)/5, seed, true)
	case 5:
		lanes := n * (1 + r.IntN(3))
		from := n * r.IntN(len(rows)/n/2+1)
		return fmt.Sprintf("@rank=%dof%d,lanes=%d,from=%d", k, n, lanes, from), ranked(rows, k, n, lanes, from)
	default:
		return fmt.Sprint("@shuffle=", seed), shuffled(rows, seed)
	}
}
