package diagnose

import (
	"regexp"
	"strings"
)

// Asked is what a login's prompts revealed.
type Asked struct {
	PasswordSent bool
	// Unlocked and Locked are the keys whose passphrase was and was not supplied.
	Unlocked, Locked []string
	// Answered is the last prompt that a person answered.
	Answered string
	// Unanswered is the prompt at which the login was given up.
	Unanswered string
	// Declined says that a person was shown Unanswered.
	Declined bool
	// Open is the prompt or notice that is waiting for a person, and Shown says that they can see it.
	Open  string
	Shown bool
	// HostKey is the fingerprint in the last question about a host.
	HostKey string
}

var (
	accountName     = regexp.MustCompile(`\S+@\S+`)
	passwordPrompt  = regexp.MustCompile(`(?i)passwor[dt]|mot de passe|contraseña|пароль|密码|パスワード`)
	otherCodePrompt = regexp.MustCompile(`(?i)new |one.time|\b(t?otp|oath|token|code|passcode|2fa|mfa)\b`)
	enterPrompt     = regexp.MustCompile(`(?i)(press|hit) \W?(enter|return)`)
)

// WaitsForEnter reports whether a prompt shows a web address, and wants only Enter once the user has been there.
func WaitsForEnter(prompt string) bool {
	return enterPrompt.MatchString(question(prompt)) && HasWebAddress(prompt)
}

// HasWebAddress reports whether text holds one.
func HasWebAddress(text string) bool { return webAddress.MatchString(text) }

// AsksPassword reports whether a prompt is for the account's password, and not for a code or a new one.
func AsksPassword(prompt string) bool {
	return passwordPrompt.MatchString(question(prompt)) && !otherCodePrompt.MatchString(question(prompt))
}

// question returns a prompt without the messages that come before it, and without user@host.
func question(prompt string) string {
	return accountName.ReplaceAllString(prompt[strings.LastIndexByte(prompt, '\n')+1:], "")
}
