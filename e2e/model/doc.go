// Package model tests the first promise as a whole: whatever fails, every read
// gives the plain bytes or an error, and once the faults stop every read succeeds.
// It also tests that a crowd of readers in little memory decodes little twice.
//
// The runs in `go test` are short. For long ones:
//
//	go test ./e2e/model -run TestSeeds -seeds 10000 -parallel 16 -timeout 2h
//	go test ./e2e/model -run TestCrowds -crowds 200 -timeout 1h
//	go test ./e2e/model -run TestSoak -soak 20m -timeout 1h -v
package model
