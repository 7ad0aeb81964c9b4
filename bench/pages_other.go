//go:build !linux

package main

import (
	"errors"
	"os"
)

// dropPages is never reached where dsfs cannot mount.
func dropPages(*os.File) error { return errors.ErrUnsupported }
