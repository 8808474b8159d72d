package sshconfig_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ssh-mcp/openssh/sshconfig"
)

// configWriter makes configs in the many spellings that ssh accepts. Its names are short, so that patterns meet them.
type configWriter struct {
	*rand.Rand
	t      *testing.T
	dir    string
	serial int
	// names are the words without wildcards that were put on Host lines.
	names []string
}

func (w *configWriter) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *configWriter) line(keyword string, words ...string) string {
	for i, word := range words {
		quote := w.pick("", "", `"`, "'")
		words[i] = quote + word + quote
	}
	return w.pick("", "  ", "\t") + w.pick(keyword, strings.ToLower(keyword), strings.ToUpper(keyword)) +
		w.pick(" ", "\t", "=", " = ") + strings.Join(words, w.pick(" ", "\t", "  ")) +
		w.pick("", "", " ", " # Host x", "\t#'") + w.pick("\n", "\n", "\r\n", "\n\n", "\n# a note\n")
}

func (w *configWriter) word(letters ...string) (word string) {
	for range 1 + w.IntN(3) {
		word += w.pick(letters...)
	}
	return word
}

func (w *configWriter) file(depth int) string {
	var text strings.Builder
	for range 8 {
		var words []string
		for range 1 + w.IntN(3) {
			if w.IntN(3) > 0 {
				pattern := w.pick("", "", "!") + w.word("a", "b", ".", "?", "?", "*")
				words = append(words, pattern)
				if !strings.ContainsAny(pattern, "!?*") {
					w.names = append(w.names, pattern)
				}
				continue
			}
			name := w.pick("a", "b", "A") + w.pick("", w.word("a", "b", ".", "+", "é"))
			words, w.names = append(words, name), append(w.names, name)
		}
		text.WriteString(w.line("Host", words...))
		w.serial++
		setting := [][2]string{{"HostName", "%h.N"}, {"User", "u#"}, {"Port", "2"}}[w.IntN(3)]
		text.WriteString(w.line(setting[0], fmt.Sprint(setting[1], w.serial+100)))
		if depth > 0 && w.IntN(8) == 0 {
			text.WriteString(w.line("Include", w.file(depth-1)))
		}
	}
	w.serial++
	path := filepath.Join(w.dir, fmt.Sprint(w.serial))
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		w.t.Fatal(err)
	}
	return path
}

// askSSH returns what ssh -G prints.
func askSSH(t *testing.T, file, name string) map[string]string {
	t.Helper()
	output, err := exec.Command("ssh", "-G", "-F", file, name).Output()
	if err != nil {
		text, _ := os.ReadFile(file)
		t.Fatalf("ssh -G %s: %v\n%s", name, err, text)
	}
	options := map[string]string{}
	for line := range strings.Lines(string(output)) {
		keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		options[keyword] = value
	}
	return options
}

func TestAliasesAgreeWithSSH(t *testing.T) {
	if _, err := exec.LookPath("ssh"); err != nil {
		t.Skip(err)
	}
	localUser, compared := askSSH(t, os.DevNull, "a")["user"], 0
	for seed := range uint64(30) {
		w := &configWriter{Rand: rand.New(rand.NewPCG(seed, 1)), t: t, dir: t.TempDir()}
		path := w.file(1)
		for _, alias := range sshconfig.Read(w.dir, sshconfig.Root{Path: path}).Aliases() {
			compared++
			resolved := askSSH(t, path, alias.Name)
			got := []string{
				cmp.Or(alias.HostName, strings.ToLower(alias.Name)), cmp.Or(alias.User, localUser), cmp.Or(alias.Port, "22"),
			}
			want := []string{resolved["hostname"], resolved["user"], resolved["port"]}
			if !slices.Equal(got, want) || !slices.Contains(w.names, alias.Name) {
				text, _ := os.ReadFile(path)
				t.Fatalf("seed %d: %q is %q, and to ssh %q, in\n%s", seed, alias.Name, got, want, text)
			}
		}
	}
	if compared < 100 {
		t.Errorf("only %d aliases were listed", compared)
	}
}

func TestOddTextHidesNoAlias(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	long := strings.Repeat("x", 1<<20)
	text := "# " + long + "\n# caf\xe9\r2\nHost a ! \"\" \"b c*\" d#* \xff? " + long + "*\nPort 1\nHost a?\nUser no\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	want := []sshconfig.Alias{{Name: "a", Comment: "caf\uFFFD 2", Port: "1"}}
	if got := sshconfig.Read("", sshconfig.Root{Path: path}).Aliases(); !slices.Equal(got, want) {
		t.Errorf("got %.200v", got)
	}
}
