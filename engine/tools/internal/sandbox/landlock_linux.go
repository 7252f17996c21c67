package sandbox

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock's ABI that brought what we use.
const (
	abiTCP         = 4
	abiScopes      = 6
	abiUnixSockets = 9
)

const (
	readAccess = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	// allAccess is every right up to ABI 4.
	allAccess  = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
	makeDevice = unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR
	// fileAccess are the rights that a rule may give on what is not a folder.
	fileAccess = readAccess | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX

	ruleNetPort = 2
)

var harmlessDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

var abi = sync.OnceValue(func() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
})

// Available returns why this machine can't enforce a Policy, or nil.
func Available() error { return supports(abi(), runtime.GOARCH) }

func supports(abi int, arch string) error {
	switch {
	case abi == 0:
		return errors.New("this kernel has no Landlock, or it is switched off")
	case abi < abiTCP:
		return fmt.Errorf("this kernel has Landlock ABI %d, and confinement needs ABI %d (Linux 6.7)", abi, abiTCP)
	case auditArch[arch] == 0:
		return fmt.Errorf("confinement is not supported on %s", arch)
	}
	return nil
}

type ruleset struct{ *os.File }

func newRuleset(handled unix.LandlockRulesetAttr) (ruleset, error) {
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return ruleset{}, errno
	}
	return ruleset{os.NewFile(fd, "landlock")}, nil
}

func (r ruleset) add(kind uintptr, rule unsafe.Pointer) error {
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.Fd(), kind, uintptr(rule), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// allow follows no symlink, since a command may have put one in place of a folder that it could write to.
func (r ruleset) allow(path string, access uint64) error {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileAccess
	}
	return r.add(unix.LANDLOCK_RULE_PATH_BENEATH, unsafe.Pointer(&unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}))
}

// allowReading opens path to reading, except for what is hidden. Landlock has no rule that denies,
// so a folder on the way to something hidden is opened entry by entry.
func (r ruleset) allowReading(path string, hidden []string) {
	below := slices.DeleteFunc(slices.Clone(hidden), func(h string) bool { return !Contains(path, h) })
	switch {
	case len(below) == 0:
		_ = r.allow(path, readAccess)
	case !slices.Contains(below, path):
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			r.allowReading(filepath.Join(path, entry.Name()), below)
		}
	}
}

// fileRules ignores a path that it can't add a rule for, which only leaves that path closed.
func fileRules(p *Policy) (*os.File, error) {
	handled := unix.LandlockRulesetAttr{Handled_access_fs: allAccess}
	if abi() >= abiScopes {
		handled.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if abi() >= abiUnixSockets {
		handled.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	r, err := newRuleset(handled)
	if err != nil {
		return nil, err
	}
	// A right reaches all the way down, so hiding the names in a folder would also break `ls` in each one above it.
	if err := r.allow("/", unix.LANDLOCK_ACCESS_FS_READ_DIR); err != nil {
		r.Close()
		return nil, err
	}
	r.allowReading("/", append([]string{"/dev"}, p.Hidden...))
	for _, path := range p.Readable {
		_ = r.allow(path, readAccess)
	}
	for _, path := range slices.Concat(harmlessDevices, p.Writable) {
		_ = r.allow(path, handled.Handled_access_fs&^makeDevice)
	}
	return r.File, nil
}

// Closing a port takes a rule for each of the others, so these rulesets are made once and kept.
var (
	portRulesLock sync.Mutex
	portRulesets  = map[[2]int]*os.File{}
)

func portRules(closed [2]int) (*os.File, error) {
	portRulesLock.Lock()
	defer portRulesLock.Unlock()
	if kept := portRulesets[closed]; kept != nil {
		return kept, nil
	}
	// Some kernels refuse moves between folders unless every layer allows them.
	r, err := newRuleset(unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER, Handled_access_net: unix.LANDLOCK_ACCESS_NET_CONNECT_TCP})
	if err != nil {
		return nil, err
	}
	err = r.allow("/", unix.LANDLOCK_ACCESS_FS_REFER)
	rule := struct{ access, port uint64 }{access: unix.LANDLOCK_ACCESS_NET_CONNECT_TCP}
	for ; err == nil && rule.port <= math.MaxUint16; rule.port++ {
		if !slices.Contains(closed[:], int(rule.port)) {
			err = r.add(ruleNetPort, unsafe.Pointer(&rule))
		}
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	portRulesets[closed] = r.File
	return r.File, nil
}
