package openssh

import "golang.org/x/sys/unix"

// macOSRelease returns the version of macOS, such as "15.1".
func macOSRelease() string {
	release, _ := unix.Sysctl("kern.osproductversion")
	return release
}
