package tree

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
)

// ID identifies content: equal IDs mean equal bytes, on every machine and in
// every release. Indexes and cached blocks are filed under it.
type ID struct {
	// Folder is the key of the stored folder that the content comes from. An
	// index store keeps one summary for each.
	Folder string
	// Name is the key of an object, followed by the steps applied to it.
	Name string
	// Version covers the versions of all the objects behind the content.
	Version string
	// Volatile content has no validator, so nothing about it outlives the process.
	Volatile bool
}

// Then identifies the result of a step applied to id and to any other inputs.
// step must spell out every parameter that affects the bytes.
func (id ID) Then(step string, others ...ID) ID {
	id.Name += "|" + strconv.Quote(step)
	if len(others) == 0 {
		return id
	}
	names, versions := sha256.New(), sha256.New()
	_, _ = fmt.Fprintf(versions, "%q", id.Version)
	for _, other := range others {
		_, _ = fmt.Fprintf(names, "%q", other.Name)
		_, _ = fmt.Fprintf(versions, "%q", other.Version)
		id.Volatile = id.Volatile || other.Volatile
	}
	id.Name += hex.EncodeToString(names.Sum(nil))
	id.Version = hex.EncodeToString(versions.Sum(nil))
	return id
}
