//go:build !darwin

package openssh

func macOSRelease() string { return "" }
