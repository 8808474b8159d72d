package inspect

import (
	"cmp"
	"encoding/hex"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Listener is a socket that waits for connections or datagrams.
type Listener struct {
	Proto      string `json:"proto"`
	Address    string `json:"address"`
	PIDProgram string `json:"pid_program" doc:"Empty for another user's, without sudo"`

	port     int
	loopback bool
}

func (l Listener) program() string {
	_, name, _ := strings.Cut(l.PIDProgram, "/")
	return name
}

// parseListeners returns the sockets in order of protocol and port.
func parseListeners(s *section) ([]Listener, error) {
	if err := s.failure(); err != nil {
		return nil, err
	}
	if len(s.lines) == 0 {
		return nil, errUnknownForm
	}
	ssOwner, netstatOwner := regexp.MustCompile(`users:\(\("(.*?)",(?:pid=)?(\d+)`), regexp.MustCompile(`\s(\d+/[^\s:]+)`)
	var found []Listener
	for _, line := range s.lines[1:] {
		fields := strings.Fields(line)
		if len(fields) < 2 || (!strings.HasPrefix(fields[0], "tcp") && !strings.HasPrefix(fields[0], "udp")) {
			continue
		}
		var local, owner string
		switch form := s.lines[0]; {
		case form == "ss" && len(fields) > 4:
			local = fields[4]
			if match := ssOwner.FindStringSubmatch(line); match != nil {
				owner = match[2] + "/" + match[1]
			}
		case form == "netstat" && len(fields) > 3:
			local = fields[3]
			if match := netstatOwner.FindStringSubmatch(line); match != nil {
				owner = match[1]
			}
		case form == "proc":
			local = fromKernelHex(fields[1])
		}
		listener, ok := newListener(fields[0][:3], local, owner)
		if !ok {
			return nil, errUnknownForm
		}
		found = append(found, listener)
	}
	slices.SortFunc(found, func(a, b Listener) int {
		return cmp.Or(strings.Compare(a.Proto, b.Proto), a.port-b.port, strings.Compare(a.Address, b.Address),
			strings.Compare(b.PIDProgram, a.PIDProgram))
	})
	return slices.CompactFunc(found, func(a, b Listener) bool {
		return a.Proto == b.Proto && a.Address == b.Address
	}), nil
}

// newListener reads 0.0.0.0:22, [::]:22, :::22, 127.0.0.53%lo:53 and BSD's *.22.
func newListener(proto, local, owner string) (Listener, bool) {
	at := strings.LastIndexAny(local, ":.")
	port, err := strconv.ParseUint(local[at+1:], 10, 16)
	if at < 0 || (err != nil && local[at+1:] != "*") {
		return Listener{}, false
	}
	host := strings.NewReplacer("[", "", "]", "").Replace(local[:at])
	bare, _, _ := strings.Cut(host, "%")
	address, _ := netip.ParseAddr(bare)
	return Listener{
		Proto: proto, Address: net.JoinHostPort(host, local[at+1:]), PIDProgram: owner, port: int(port),
		loopback: address.Unmap().IsLoopback(),
	}, true
}

// fromKernelHex reads an address of /proc/net/tcp, which is in words of four bytes, the lowest first.
func fromKernelHex(local string) string {
	digits, portDigits, _ := strings.Cut(local, ":")
	raw, _ := hex.DecodeString(digits)
	for word := range slices.Chunk(raw, 4) {
		slices.Reverse(word)
	}
	address, ok := netip.AddrFromSlice(raw)
	port, err := strconv.ParseUint(portDigits, 16, 16)
	if !ok || err != nil {
		return ""
	}
	return netip.AddrPortFrom(address, uint16(port)).String()
}

// Port is a TCP port that something listens on.
type Port struct {
	Port      string `json:"port"`
	Service   string `json:"service"           doc:"What usually has this port"`
	Process   string `json:"process,omitempty"`
	LocalOnly bool   `json:"local_only"`
}

func tcpPorts(listeners []Listener) []Port {
	usual := map[int]string{22: "ssh", 80: "http", 443: "https", 3306: "mysql", 5432: "postgresql", 6379: "redis", 9000: "php-fpm", 27017: "mongodb"}
	ports := []Port{}
	for _, l := range listeners {
		if l.Proto != "tcp" {
			continue
		}
		if number := strconv.Itoa(l.port); len(ports) == 0 || ports[len(ports)-1].Port != number {
			ports = append(ports, Port{Port: number, Service: cmp.Or(usual[l.port], "unknown"), LocalOnly: true})
		}
		port := &ports[len(ports)-1]
		port.Process, port.LocalOnly = cmp.Or(port.Process, l.program()), port.LocalOnly && l.loopback
	}
	return ports
}

// parseInterfaces returns a line for each interface: its name and addresses.
func parseInterfaces(s *section) ([]string, error) {
	var found []string
	previous := ""
	for _, line := range s.lines {
		fields := strings.Fields(line)
		if len(fields) < 4 || !strings.HasPrefix(fields[2], "inet") {
			continue
		}
		if fields[1] != previous {
			found, previous = append(found, fields[1]), fields[1]
		}
		found[len(found)-1] += " " + fields[3]
	}
	return found, s.failure()
}
