package callsite

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxProcFile is well above the maps of a process with all the 65,530
	// mappings that Linux allows by default.
	maxProcFile = 16 << 20
	// longestPause ends the wait for a thread to fall asleep. The pauses double, so
	// they add up to about twice this.
	longestPause = time.Second
)

// Find names the function in which a thread is blocked in stat. An error says why
// the thread could not be looked at, and comes with Other.
//
// Reading memory that is mapped from a file may wait for that file. Find reads
// none that is mapped from the device avoid. It uses no descriptor of the process,
// so it can run on a thread that has a descriptor table of its own.
func (f *Finder) Find(thread uint32, avoid Device) (Site, error) {
	if runtime.GOARCH != "amd64" {
		return Other, errors.ErrUnsupported
	}
	folder := fmt.Sprintf("/proc/%d/", thread)
	line, err := awaitSleep(folder + "syscall")
	if err != nil {
		return Other, err
	}
	call, ok := parseSystemCall(line)
	if !ok || !call.isStat() {
		return Other, nil
	}
	maps, err := readProcFile(folder + "maps")
	if err != nil {
		return Other, err
	}
	fd, err := unix.Open(folder+"mem", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return Other, err
	}
	defer unix.Close(fd)
	return f.siteOf(call, newMemory(descriptor(fd), maps, avoid)), nil
}

// awaitSleep reads a thread's syscall file. The thread's request can reach the
// daemon before the thread has gone to sleep.
func awaitSleep(path string) (string, error) {
	for pause := 20 * time.Microsecond; ; pause *= 2 {
		line, err := readProcFile(path)
		if line != "running\n" || pause > longestPause {
			return line, err
		}
		time.Sleep(pause)
	}
}

func readProcFile(path string) (string, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	var content strings.Builder
	buffer := make([]byte, pageSize) // /proc gives no more at a time
	for content.Len() < maxProcFile {
		n, err := unix.Read(fd, buffer)
		if err != nil {
			return "", err
		}
		if n == 0 {
			return content.String(), nil
		}
		content.Write(buffer[:n])
	}
	return "", unix.EFBIG
}

// descriptor is an open /proc/TID/mem.
type descriptor int

func (fd descriptor) ReadAt(p []byte, address int64) (int, error) {
	return unix.Pread(int(fd), p, address)
}

// Reach is whose call sites this process can find.
type Reach struct {
	// Descendants is true if it can look at the programs that it started.
	Descendants bool
	// Others is true if it can look at its user's other programs too.
	Others bool
	// Reason says what stands in the way, unless both are true.
	Reason string
}

// CurrentReach asks the machine.
func CurrentReach() Reach {
	if runtime.GOARCH != "amd64" {
		// There the return address is in a register that /proc does not show.
		return Reach{Reason: "the processor is not x86-64"}
	}
	if _, err := os.Stat("/proc/self/syscall"); err != nil {
		return Reach{Reason: "this kernel has no /proc/PID/syscall"}
	}
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // missing without Yama
	return reachUnderYama(strings.TrimSpace(string(scope)), mayTraceAll())
}

// reachUnderYama follows the kernel's rules for attaching to a process, which
// also guard its syscall and mem files.
func reachUnderYama(scope string, privileged bool) Reach {
	unrestricted := slices.Contains([]string{"", "0"}, scope)
	exempt := privileged && slices.Contains([]string{"1", "2"}, scope)
	if unrestricted || exempt {
		return Reach{Descendants: true, Others: true}
	}
	return Reach{Descendants: scope == "1", Reason: "Yama's kernel.yama.ptrace_scope is " + scope}
}

func mayTraceAll() bool {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	err := unix.Capget(&header, &sets[0])
	return err == nil && sets[0].Effective&(1<<unix.CAP_SYS_PTRACE) != 0
}
