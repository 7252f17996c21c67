package sandbox

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// confine restricts the calling thread and replaces the process with the program. It returns only on failure.
func confine(layers int, args []string) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("give up new privileges: %w", err)
	}
	// Landlock checks a file only as it is opened, so nothing that the server inherited may get through.
	if err := unix.CloseRange(complaintFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("close inherited files: %w", err)
	}
	if err := dropCapabilities(); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	for fd := firstLayerFD; fd < firstLayerFD+layers; fd++ {
		if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(fd), 0, 0); errno != 0 {
			return fmt.Errorf("apply Landlock: %w", errno)
		}
	}
	filter := socketFilter()
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return fmt.Errorf("apply seccomp: %w", errno)
	}
	return syscall.Exec(args[0], args, os.Environ())
}

// dropCapabilities leaves root only what it needs in a workspace that another user owns. The rest include
// ways round Landlock, such as reading another process's environment or opening a raw socket.
func dropCapabilities() error {
	const kept = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets = [2]unix.CapUserData{{Effective: sets[0].Effective & kept, Permitted: sets[0].Permitted & kept}}
	return unix.Capset(&header, &sets[0])
}

// auditArch has the little-endian architectures that lack socketcall, whose arguments a filter can't see.
var auditArch = map[string]uint32{
	"amd64":   unix.AUDIT_ARCH_X86_64,
	"arm64":   unix.AUDIT_ARCH_AARCH64,
	"riscv64": unix.AUDIT_ARCH_RISCV64,
}

// socketFilter refuses the ways to open a TCP connection that Landlock doesn't check on every kernel.
// Each fails as it would on a kernel without the feature, so that programs fall back to a plain connect.
func socketFilter() []unix.SockFilter {
	const (
		// Offsets in struct seccomp_data.
		number, arch, arguments = 0, 4, 16

		equals, hasBits = unix.BPF_JEQ, unix.BPF_JSET
		x32             = 0x40000000
		protocolSMC     = 256
	)
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	jump := func(test uint16, value uint32, ifTrue, ifFalse uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: ifTrue, Jf: ifFalse}
	}
	refuse := func(errno unix.Errno) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	// Another architecture's calls have other numbers, and io_uring makes calls that no filter sees.
	filter := []unix.SockFilter{
		load(arch), jump(equals, auditArch[runtime.GOARCH], 1, 0), refuse(unix.ENOSYS),
		load(number), jump(hasBits, x32, 1, 0), jump(equals, unix.SYS_IO_URING_SETUP, 0, 1), refuse(unix.ENOSYS),
	}
	for _, rule := range []struct {
		call, argument uint32
		test           uint16
		value          uint32
		errno          unix.Errno
	}{
		{unix.SYS_SOCKET, 0, equals, unix.AF_SMC, unix.EAFNOSUPPORT},
		{unix.SYS_SOCKET, 2, equals, protocolSMC, unix.EPROTONOSUPPORT},
		{unix.SYS_SOCKET, 2, equals, unix.IPPROTO_MPTCP, unix.EPROTONOSUPPORT},
		{unix.SYS_SENDTO, 3, hasBits, unix.MSG_FASTOPEN, unix.EOPNOTSUPP},
		{unix.SYS_SENDMSG, 2, hasBits, unix.MSG_FASTOPEN, unix.EOPNOTSUPP},
		{unix.SYS_SENDMMSG, 3, hasBits, unix.MSG_FASTOPEN, unix.EOPNOTSUPP},
	} {
		filter = append(filter,
			load(number), jump(equals, rule.call, 0, 3),
			load(arguments+8*rule.argument), jump(rule.test, rule.value, 0, 1), refuse(rule.errno))
	}
	return append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
}
