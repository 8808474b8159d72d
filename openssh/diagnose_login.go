package openssh

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"ssh-mcp/openssh/keyfile"
	"ssh-mcp/openssh/shell"
)

const (
	serviceAccepted = "SSH2_MSG_SERVICE_ACCEPT received"
	partialSuccess  = "with partial success"
)

var (
	denied       = regexp.MustCompile(`Permission denied \((.*)\)\.`)
	methodsLeft  = regexp.MustCompile(`(?m)^debug1: Authentications that can continue: (.*)$`)
	offeredKey   = regexp.MustCompile(`(?m)^debug1: Offering public key: (.*?) ?\S+ (SHA256:\S+)`)
	serverAccept = regexp.MustCompile(`(?m)^debug1: Server accepts key: (.*?) ?\S+ (SHA256:\S+)`)
	triedFile    = regexp.MustCompile(`(?m)^debug1: Trying private key: (.*)$`)
	loadFailed   = regexp.MustCompile(`(?m)^Load key "(.*)": (.*)$`)
	signFailed   = regexp.MustCompile(`(?m)^sign_and_send_pubkey: signing failed for (.*)$`)
	expiredWords = regexp.MustCompile(`(?i)new password|password (has )?expired|change your password|current password`)
)

var stepPassed = regexp.MustCompile(`(?m)^Authenticated (?:using "(\S+)" )?` + partialSuccess)

// passedStep reports whether the server accepted one of methods as a step of a login that has several.
func passedStep(log string, methods ...string) bool {
	return slices.ContainsFunc(stepPassed.FindAllStringSubmatchIndex(log, -1), func(at []int) bool {
		if at[2] >= 0 {
			return slices.Contains(methods, log[at[2]:at[3]])
		}
		// Before 8.7 the line names no method.
		return slices.Contains(methods, lastMatch(lastMethod, log[:at[0]]))
	})
}

// acceptedKey names the last key that a server was willing to take.
func acceptedKey(log string) string {
	matches := serverAccept.FindAllStringSubmatch(log, -1)
	if matches == nil {
		return ""
	}
	last := matches[len(matches)-1]
	return strings.TrimSpace(last[1] + " (" + last[2] + ")")
}

// refusal is a login that a server would not let in.
type refusal struct {
	leg
	agent Agent
	// methods are those that the server would still have taken.
	methods string
	user    string
}

// authenticationFault looks for the first thing that went wrong, not the last. A key that cannot be
// used ends in a password prompt, but the password is not what is missing.
func (l leg) authenticationFault(ctx context.Context) *Error {
	tooMany := l.says("Too many authentication failures")
	// The ssh of a ProxyCommand leaves no log, only its prompts.
	proxyLocked := len(l.asked.locked) > 0 && l.at.Get("proxycommand") != "" && !l.says(greeted)
	if l.asked.unanswered == "" && !tooMany && !proxyLocked && !denied.MatchString(l.text) {
		return nil
	}
	r := refusal{leg: l, agent: l.client.AgentFor(ctx, l.at), user: l.at.Get("user")}
	r.methods = cmp.Or(lastMatch(denied, l.text), lastMatch(methodsLeft, l.text))
	if proxyLocked || (len(l.asked.locked) > 0 && r.methods == "") {
		return r.encrypted(l.asked.locked[0], notInAgent)
	}
	if err := r.answerFault(); err != nil {
		return err
	}
	if prompt := l.asked.unanswered; prompt != "" && (!strings.Contains(r.methods, "publickey") || strings.HasPrefix(prompt, "Enter PIN")) {
		return r.needsPerson()
	}
	if err := cmp.Or(r.keyFileFault(), r.lockedKeyFault(), r.signatureFault(), r.certificateFault(ctx)); err != nil {
		return err
	}
	if tooMany {
		return r.tooManyKeys()
	}
	if (l.says(partialSuccess) || !strings.Contains(r.methods, "publickey")) && r.takesAnswers() {
		return r.needsPerson()
	}
	return r.noAcceptedKey()
}

func (r refusal) takesAnswers() bool {
	return strings.Contains(r.methods, "password") || strings.Contains(r.methods, "keyboard-interactive")
}

// answerFault is for a password or a code that was given, and did not do.
func (r refusal) answerFault() *Error {
	prompt := r.asked.unanswered
	sent := r.asked.passwordSent && !r.isHop()
	// A password that was one step of several has been accepted.
	passed := passedStep(r.text, "password", "keyboard-interactive")
	switch {
	case sent && expiredWords.MatchString(prompt):
		return r.fault(CauseNeedsPerson, "the password of user "+r.user+" has expired", "A person must change it in a terminal.", r.ssh())
	case r.asked.answered != "" && prompt == "" && !passed && r.says("method: password", "method: keyboard-interactive"):
		return r.fault(CauseWrongPassword, fmt.Sprintf("the login of user %s was refused after the answer to %q", r.user, r.asked.answered), "Try again. A one-time code works only once.", r.client.loginCommand(r.config.Target))
	case sent && !passed && (prompt == "" || asksPassword(prompt)):
		next := "Correct the password or the username. The server says the same when it bars that user from logging in by password."
		if r.user == "root" {
			next += " For root it usually does (PermitRootLogin)."
		}
		return r.fault(CauseWrongPassword, "the password was refused for user "+r.user, next, r.ssh())
	}
	return nil
}

func (r refusal) needsPerson() *Error {
	problem := "the server wants a password or a code for user " + r.user + " (" + r.methods + ")"
	switch prompt := r.asked.unanswered; {
	case r.asked.declined:
		problem = fmt.Sprintf("the login asked %q, and the user, or their SSH_ASKPASS, gave no answer", prompt)
	case prompt != "":
		problem = fmt.Sprintf("the login asked %q, which only a person can answer", prompt)
	}
	if r.says(partialSuccess) {
		problem = "a first step was accepted, and then " + problem
	}
	if r.isHop() && r.config.Target.Password != "" {
		problem += "; a password is given only to the target"
	}
	next, command := r.callPerson()
	return r.fault(CauseNeedsPerson, problem, next, command)
}

// callPerson says how a person can give an answer without its passing through the caller.
func (l leg) callPerson() (next, command string) {
	t := l.config.Target
	if command = l.client.loginCommand(t); command == "" {
		return "No login can be shared here, so set SSH_ASKPASS to a program that asks the user, or use a key.", ""
	}
	next = "Do not ask for the answer. Have the user log in with the command below, in a terminal on this machine, and then call again"
	if t.Password != "" && t.Profile == "" {
		next += " without password"
	}
	return next + ".", command
}

func (r refusal) keyFileFault() *Error {
	if path, ok := r.mismatchedKey(); ok {
		return r.fault(CauseKeyUnusable, "the key "+path+" cannot be used: the .pub file beside it belongs to another key", "Move that file away: ssh does not need it.", shell.Display("mv", "-i", path+".pub", path+".other.pub"))
	}
	for _, match := range loadFailed.FindAllStringSubmatch(r.text, -1) {
		path, reason := match[1], match[2]
		// A server can put words in the log, so only a file that the config names is believed.
		if !slices.Contains(r.at.IdentityFiles(), path) || strings.Contains(reason, "passphrase") {
			continue
		}
		key, isPrivate, _ := keyfile.ReadPrivate(path)
		_, isPublic := keyfile.ReadPublic(path)
		switch {
		case isPublic && r.agent.Stale != "" && r.agent.Socket == "":
		case isPublic:
			return r.fault(CauseKeyUnusable, path+" is a public key, and no agent holds its private half", "Name the private key, or load it.", r.client.LoadCommand(r.agent, strings.TrimSuffix(path, ".pub")))
		case reason == "bad permissions":
			return r.fault(CausePermissions, fmt.Sprintf("ssh ignores the key %s, whose permissions (%04o) let others read it", path, key.Mode), "Make it private.", PrivateCommand(path))
		case reason == "Permission denied":
			return r.fault(CausePermissions, "this user may not read the key "+path, "Make it yours.", shell.Display("sudo", "chown", localUser(), path)+" && "+PrivateCommand(path))
		case !isPrivate:
			return r.fault(CauseKeyUnusable, path+" holds no private key", "Name another file.", shell.Display("ssh-keygen", "-l", "-f", path))
		default:
			return r.fault(CauseKeyUnusable, "the key "+path+" cannot be used: "+cmp.Or(key.Flaw, reason), "Mend the file, or copy it afresh.", shell.Display("ssh-keygen", "-y", "-f", path))
		}
	}
	return nil
}

func (r refusal) mismatchedKey() (string, bool) {
	paths := r.at.IdentityFiles()
	at := slices.IndexFunc(paths, func(path string) bool { return r.says("private key " + path + " contents do not match public") })
	if at < 0 {
		return "", false
	}
	return paths[at], true
}

// PrivateCommand returns the command that makes a key's file the user's alone.
func PrivateCommand(path string) string {
	if runtime.GOOS == "windows" {
		return fmt.Sprintf(`icacls "%s" /inheritance:r /grant:r "%s:F"`, path, os.Getenv("USERNAME"))
	}
	return shell.Display("chmod", "600", path)
}

// lockedKeyFault also finds the key that BatchMode made ssh pass over without asking.
func (r refusal) lockedKeyFault() *Error {
	for _, path := range r.at.IdentityFiles() {
		// A prompt cuts the path at 100 bytes.
		prompted := func(keys []string) bool { return slices.Contains(keys, path[:min(len(path), 100)]) }
		needed := prompted(r.asked.locked) || prompted(r.asked.unlocked) || r.says("Server accepts key: "+path+" ", "Trying private key: "+path+"\n")
		if key, _, _ := keyfile.ReadPrivate(path); !needed || !key.Encrypted || passedStep(r.text, "publickey") || signFailed.MatchString(r.text) {
			continue
		}
		if !prompted(r.asked.unlocked) {
			return r.encrypted(path, notInAgent)
		}
		if r.says("Server accepts key: "+path+" ", "incorrect passphrase") {
			return r.encrypted(path, "the passphrase that was given does not open it")
		}
	}
	return nil
}

const notInAgent = "no agent holds it"

func (r refusal) encrypted(path, and string) *Error {
	problem := "the key " + path + " is encrypted, and " + and
	switch {
	case r.agent.Socket != "":
	case r.agent.Stale != "":
		problem += "; the agent's socket " + r.agent.Stale + " is stale"
	case r.agent.Source == SourceConfig:
		next, command := r.callPerson()
		return r.fault(CauseKeyEncrypted, problem+" (IdentityAgent turns the agent off, so ssh-add cannot help)", next, command)
	}
	return r.fault(CauseKeyEncrypted, problem, "Do not ask for the passphrase. Have the user load the key in a terminal, and then call again.", r.client.LoadCommand(r.agent, path))
}

func (r refusal) signatureFault() *Error {
	if failure := lastMatch(signFailed, r.text); failure != "" {
		return r.fault(CauseKeyUnusable, "the server would take a key, but nothing was signed with it: "+failure,
			"Unlock the agent or approve its request; plug in and touch a hardware key. Then call again.", r.ssh("-v"))
	}
	if r.says("no mutual signature algorithm") {
		return r.fault(CauseNoAlgorithm, "this ssh and the server have no signature algorithm in common for a key; old servers sign RSA keys only with SHA-1",
			"Use an Ed25519 key. Or, if the command below works, put `PubkeyAcceptedKeyTypes +ssh-rsa` under its Host in the ssh config.", r.ssh("-o", "PubkeyAcceptedKeyTypes=+ssh-rsa"))
	}
	return nil
}

// certificateFault reads the certificates itself, since a server does not say why it refused one.
func (r refusal) certificateFault(ctx context.Context) *Error {
	if passedStep(r.text, "publickey") {
		return nil
	}
	judge := func(key keyfile.Public, name, command string) *Error {
		var flaw string
		switch certificate := key.Certificate; {
		case certificate == nil || (r.says("debug1: ") && !r.says("-CERT "+key.Fingerprint)):
			return nil
		case certificate.Expired():
			flaw = "expired at " + certificate.Until.Format(time.RFC3339)
		case time.Now().Before(certificate.From):
			flaw = "is not valid until " + certificate.From.Format(time.RFC3339)
		default:
			return nil
		}
		return r.fault(CauseCertificate, fmt.Sprintf("the certificate %s %s, and no key was accepted for user %s", name, flaw, r.user), "Get a new certificate from whoever issues yours.", command)
	}
	for _, path := range r.at.CertificateFiles() {
		key, _ := keyfile.ReadPublic(path)
		if err := judge(key, path, shell.Display("ssh-keygen", "-L", "-f", path)); err != nil {
			return err
		}
	}
	if !r.says("-CERT ") {
		return nil
	}
	held, _ := r.client.AgentKeys(ctx, r.agent)
	for _, key := range held {
		if err := judge(key, key.Fingerprint+" in the agent", "ssh-add -L | ssh-keygen -L -f -"); err != nil {
			return err
		}
	}
	return nil
}

// tried lists the keys that the server saw.
func (r refusal) tried() (keys []string) {
	for _, match := range offeredKey.FindAllStringSubmatch(r.text, -1) {
		keys = append(keys, cmp.Or(match[1], "the agent's key")+" ("+match[2]+")")
	}
	for _, match := range triedFile.FindAllStringSubmatch(r.text, -1) {
		if exists(match[1]) {
			keys = append(keys, match[1])
		}
	}
	if !r.says("debug1: ") {
		return r.keysAtHand()
	}
	return slices.Compact(keys)
}

func (r refusal) keysAtHand() []string {
	return slices.DeleteFunc(r.at.IdentityFiles(), func(path string) bool { return !exists(path) })
}

func (r refusal) tooManyKeys() *Error {
	tried := r.tried()
	return r.fault(CauseTooManyKeys, fmt.Sprintf("the server hung up after too many keys (its MaxAuthTries): %d were tried for user %s: %s", len(tried), r.user, strings.Join(tried, ", ")),
		"Offer only the right key: give privateKeyPath, or put `IdentitiesOnly yes` and its IdentityFile under this Host in the ssh config.", r.ssh("-o", "IdentitiesOnly=yes"))
}

func (r refusal) noAcceptedKey() *Error {
	tried, atHand := r.tried(), r.keysAtHand()
	cause, problem := CauseKeyRejected, "no key was accepted for user "+r.user+"; tried: "+strings.Join(tried, ", ")
	next, command := "Check the username, and that one of these keys is in that user's authorized_keys, which only they may be able to write.", r.ssh("-v")
	switch {
	case !strings.Contains(r.methods, "publickey"):
		return r.fault(CauseNoKey, "the server takes no keys from user "+r.user+", only: "+cmp.Or(r.methods, "nothing"), "For gssapi, get a Kerberos ticket with kinit. Else ask the host's owner.", command)
	case r.agent.Socket == "" && r.agent.Stale != "":
		cause, problem = CauseStaleAgent, "the agent's socket "+r.agent.Stale+" is stale: nothing listens on it. Without the agent, no key was accepted for user "+r.user
		next, command = "Have the user start an agent and load their key, and then call again.", r.client.LoadCommand(r.agent, privateHalves(r.at.IdentityFiles())...)
		if r.agent.Source == SourceConfig {
			next = "IdentityAgent names that socket. Start or unlock the program that serves it, and load the key if it is not there."
		}
	case len(tried) == 0 && r.says("debug1: "):
		cause, problem = CauseNoKey, "no key was offered for user "+r.user+": "+r.whyNoKey(atHand)
		next, command = "Name a key with IdentityFile or privateKeyPath, or load one.", r.client.LoadCommand(r.agent, atHand...)
	}
	if r.config.Target.Password != "" && r.isHop() {
		problem += "; a password is given only to the target"
	} else if r.config.Target.Password != "" && !r.takesAnswers() {
		problem += "; the server takes no password"
	}
	if login := r.client.loginCommand(r.config.Target); login != "" && r.takesAnswers() {
		if cause == CauseStaleAgent {
			next += " The server also takes a password, which the user can type after: " + login
		} else {
			next, command = next+" The server also takes a password: do not ask for it, but have the user log in with the command below in a terminal.", login
		}
	}
	return r.fault(cause, problem, next, command)
}

// privateHalves returns those of the paths, less any .pub, that exist.
func privateHalves(paths []string) (keys []string) {
	for _, path := range paths {
		if path = strings.TrimSuffix(path, ".pub"); exists(path) {
			keys = append(keys, path)
		}
	}
	return keys
}

func (r refusal) whyNoKey(atHand []string) string {
	if r.at.Get("pubkeyauthentication") == "false" || r.at.Get("pubkeyauthentication") == "no" {
		return "the ssh config has `PubkeyAuthentication no`"
	}
	if len(atHand) > 0 {
		return "ssh passed over " + strings.Join(atHand, ", ") + "; see PreferredAuthentications and PubkeyAcceptedAlgorithms in its config"
	}
	files := "there is no " + strings.Join(r.at.IdentityFiles(), ", ")
	if paths := r.at.IdentityFiles(); len(paths) == 0 || len(paths) > 3 {
		files = "none of the key files that ssh looks for exists"
	}
	switch {
	case r.at.Get("identitiesonly") == "yes":
		return files + ", and IdentitiesOnly rules out an agent's other keys"
	case r.agent.Socket == "":
		return files + ", and no agent was found"
	}
	return files + ", and the agent at " + r.agent.Socket + " holds none"
}
