package inspect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// SSH is how the host's SSH server is set, outside any Match block, in sshd's words.
type SSH struct {
	Server          string `json:"server" enum:"openssh,dropbear"`
	Port            string `json:"port"`
	PermitRootLogin string `json:"permit_root_login"`
	PasswordAuth    string `json:"password_auth"`
	PubkeyAuth      string `json:"pubkey_auth"`

	ports []string
	// passwords and pamPasswords say that a password is enough to log in.
	passwords, pamPasswords, emptyPasswords bool
}

func parseSSH(s *section) (*SSH, error) {
	if err := s.failure(); err != nil && s.ended && !s.absent() {
		return nil, fmt.Errorf("sshd -T, which needs root, failed: %w", err)
	} else if err != nil {
		return nil, err
	}
	// A newer sshd spells its keywords as its manual does, and an older one in lower case.
	for i, line := range s.lines {
		keyword, value, _ := strings.Cut(line, " ")
		s.lines[i] = strings.ToLower(keyword) + " " + value
	}
	values := s.values(" ")
	if arguments, isDropbear := values["dropbear"]; isDropbear {
		return parseDropbear(strings.Fields(arguments)), nil
	}
	ssh := &SSH{
		Server: "openssh", PermitRootLogin: values["permitrootlogin"], PasswordAuth: values["passwordauthentication"], PubkeyAuth: values["pubkeyauthentication"],
		passwords: values["passwordauthentication"] == "yes" && suffices("password", values["authenticationmethods"]),
		pamPasswords: values["usepam"] == "yes" && values["kbdinteractiveauthentication"] == "yes" &&
			suffices("keyboard-interactive", values["authenticationmethods"]),
		emptyPasswords: values["permitemptypasswords"] == "yes",
	}
	if ssh.PermitRootLogin == "" || ssh.PasswordAuth == "" {
		return nil, errUnknownForm
	}
	// Each address is shown with its port, which overrides Port.
	for _, line := range s.lines {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "listenaddress" {
			ssh.addPort(fields[1])
		}
	}
	if len(ssh.ports) == 0 {
		ssh.addPort(values["port"])
	}
	return ssh, nil
}

// suffices reports whether AuthenticationMethods has a list with method in it and nothing that takes a key.
func suffices(method, lists string) bool {
	return lists == "" || lists == "any" || slices.ContainsFunc(strings.Fields(lists), func(list string) bool {
		return strings.Contains(list, method) && !strings.Contains(list, "publickey") &&
			!strings.Contains(list, "hostbased") && !strings.Contains(list, "gssapi")
	})
}

func (s *SSH) addPort(address string) {
	if port := address[strings.LastIndex(address, ":")+1:]; !slices.Contains(s.ports, port) {
		s.ports = append(s.ports, port)
	}
	s.Port = strings.Join(s.ports, ", ")
}

func parseDropbear(arguments []string) *SSH {
	ssh := &SSH{Server: "dropbear", Port: "22", PermitRootLogin: "yes", PasswordAuth: "yes", PubkeyAuth: "yes"}
	var given []string
	for i := 0; i < len(arguments); i++ {
		letters, isOption := strings.CutPrefix(arguments[i], "-")
		valued := strings.IndexAny(letters, "bcdDGIKlpPrTW")
		if isOption && valued < 0 {
			given = append(given, letters)
		} else if isOption {
			given = append(given, letters[:valued])
			value := letters[valued+1:]
			if value == "" && i+1 < len(arguments) {
				i++
				value = arguments[i]
			}
			if letters[valued] == 'p' {
				ssh.addPort(value)
			}
		}
	}
	flags := strings.Join(given, "")
	if strings.Contains(flags, "s") {
		ssh.PasswordAuth = "no"
	}
	if strings.Contains(flags, "w") {
		ssh.PermitRootLogin = "no"
	} else if strings.ContainsAny(flags, "sg") {
		ssh.PermitRootLogin = "prohibit-password"
	}
	ssh.passwords, ssh.emptyPasswords = ssh.PasswordAuth == "yes", strings.Contains(flags, "B")
	return ssh
}

// judgeSSH takes nil listeners for unknown ones.
func (f *Findings) judgeSSH(ssh *SSH, listeners []Listener) {
	if ssh.PermitRootLogin == "yes" {
		f.critical("SSH lets root log in, not only with a key (PermitRootLogin yes)")
	}
	switch {
	case ssh.passwords && ssh.emptyPasswords:
		f.critical("SSH accepts passwords, even empty ones")
	case ssh.passwords:
		f.critical("SSH accepts passwords (PasswordAuthentication yes)")
	case ssh.pamPasswords:
		f.warn("SSH may still accept passwords through PAM (KbdInteractiveAuthentication yes)")
	}
	for _, port := range ssh.ports {
		if listeners != nil && !slices.ContainsFunc(listeners, func(l Listener) bool {
			return l.Proto == "tcp" &&
				strconv.Itoa(l.port) == port
		}) {
			f.warn("SSH is set to port %s, where nothing listens: a restart may move it there", port)
		}
	}
}
