// Package share says which part of a job falls to this machine. The machines
// never talk to each other: each numbers the same files and keeps its own.
package share

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Share is part K, counted from 0, of N.
type Share struct{ K, N int64 }

// All is the whole job.
var All = Share{K: 0, N: 1}

// Has reports whether the n-th unit of work is in the share. Units go round
// robin, so that folders of large files are spread over all the machines.
func (s Share) Has(n int64) bool { return n%s.N == s.K }

func (s Share) String() string { return fmt.Sprintf("%dof%d", s.K, s.N) }

// Parse reads "KofN", or "auto", for which it asks getenv what the scheduler has set.
func Parse(text string, getenv func(string) string) (Share, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "auto" {
		return (&scheduler{getenv: getenv}).share()
	}
	match := regexp.MustCompile(`^(\d{1,9}) *of *(\d{1,9})$`).FindStringSubmatch(text)
	if match == nil {
		return Share{}, errors.New("write KofN, such as 0of8, or auto")
	}
	k, _ := strconv.ParseInt(match[1], 10, 64)
	n, _ := strconv.ParseInt(match[2], 10, 64)
	return checked(k, n)
}

func checked(k, n int64) (Share, error) {
	if k < 0 || k >= n {
		return Share{}, fmt.Errorf("there is no part %d of %d: parts count from 0, so K must be less than N", k, n)
	}
	return Share{K: k, N: n}, nil
}

// scheduler reads a job's variables, and keeps the first complaint about one.
type scheduler struct {
	getenv func(string) string
	err    error
}

func (s *scheduler) share() (Share, error) {
	var k, n int64
	switch {
	case s.has("SLURM_ARRAY_TASK_ID"):
		// Each element of the array may itself run several tasks under srun.
		k, n = s.slurmArray()
		task, tasks := s.slurmStep()
		k = k*tasks + task
		n *= tasks
	case s.has("SLURM_PROCID"):
		k, n = s.slurmStep()
	case s.has("JOB_COMPLETION_INDEX"):
		if !s.has("JOB_COMPLETIONS") {
			return Share{}, errors.New("a Kubernetes Job tells a pod its index but not the total: " +
				"set JOB_COMPLETIONS to the Job's completions in the pod's env")
		}
		k = s.number("JOB_COMPLETION_INDEX")
		n = s.number("JOB_COMPLETIONS")
	default:
		return Share{}, errors.New("found none of SLURM_ARRAY_TASK_ID, SLURM_PROCID and JOB_COMPLETION_INDEX: " +
			"outside a Slurm job or a Kubernetes Indexed Job, write KofN")
	}
	if s.err != nil {
		return Share{}, s.err
	}
	return checked(k, n)
}

func (s *scheduler) slurmArray() (k, n int64) {
	id := s.number("SLURM_ARRAY_TASK_ID")
	n = s.number("SLURM_ARRAY_TASK_COUNT")
	first := s.numberOr("SLURM_ARRAY_TASK_MIN", 0)
	step := max(1, s.numberOr("SLURM_ARRAY_TASK_STEP", 1))
	last := s.numberOr("SLURM_ARRAY_TASK_MAX", first+(n-1)*step)
	evenlySpaced := (last-first)/step == n-1 && (id-first)%step == 0
	if s.err == nil && !evenlySpaced {
		s.err = fmt.Errorf("the %d indexes of this Slurm array, from %d to %d, are not evenly spaced: "+
			`write --part "${SLURM_ARRAY_TASK_ID}ofN"`, n, first, last)
	}
	return (id - first) / step, n
}

// slurmStep counts only tasks that srun has started. A batch script sees
// SLURM_NTASKS too, but runs once, so it must do the whole of its share.
func (s *scheduler) slurmStep() (k, n int64) {
	switch {
	case inBatchScript("/proc", "self"):
		return 0, 1
	case s.has("SLURM_STEP_NUM_TASKS"):
		return s.number("SLURM_PROCID"), s.number("SLURM_STEP_NUM_TASKS")
	case s.numberOr("SLURM_PROCID", 0) > 0:
		return s.number("SLURM_PROCID"), s.number("SLURM_NTASKS")
	default:
		return 0, 1
	}
}

func (s *scheduler) has(name string) bool { return s.getenv(name) != "" }

func (s *scheduler) numberOr(name string, fallback int64) int64 {
	if !s.has(name) {
		return fallback
	}
	return s.number(name)
}

func (s *scheduler) number(name string) int64 {
	n, err := strconv.ParseUint(strings.TrimSpace(s.getenv(name)), 10, 31)
	if err != nil {
		s.err = cmp.Or(s.err, fmt.Errorf("%s is %q, not a number", name, s.getenv(name)))
	}
	return int64(n)
}
