// Package derive makes the files that a manifest derives from others: CSV rows as
// records, filters, subsets, mixtures and the output of commands. Its Joiner is for
// parts that come as streams; rows.Join is for files.
//
// Each function takes tree.Openers and gives one, so they compose. Opening a
// derived file pins its inputs and reads none of them. The bytes come from a
// resumable stream that the engine indexes and caches like a codec's
// output, so nothing here holds more than one line in memory.
//
// The bytes of a derived file are filed under the name of its step, such as
// "filter/1". A change to the bytes or to a checkpoint's state needs a new
// revision in that name.
package derive

// chunkSize is how much is read or written at once: one of the engine's blocks.
const chunkSize = 128 << 10
