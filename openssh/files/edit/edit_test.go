package edit_test

import (
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"testing"

	"ssh-mcp/openssh/files/edit"
)

const noLimit = 1 << 30

func TestLineEndsStay(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, content, old, replacement, want string }{
		{"a line added to CRLF", "a\r\nb\r\n", "a", "a\nx", "a\r\nx\r\nb\r\n"},
		{"from a line's end", "a\r\nb\r\nc\r\n", "\nb", "", "a\r\nc\r\n"},
		{"an unended last line", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"mixed, in the LF part", "a\r\nb\nc\r\n", "b", "b\nx", "a\r\nb\nx\nc\r\n"},
		{"CR given, to remove it", "a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"},
		{"after a BOM", "\xef\xbb\xbfa\n", "a", "b", "\xef\xbb\xbfb\n"},
	} {
		if got, err := edit.Apply(c.content, c.old, c.replacement, false, noLimit); got != c.want {
			t.Errorf("%s: got %q (%v), want %q", c.name, got, err, c.want)
		}
	}
}

func TestAnEditOfCRLFIsTheEditOfLF(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	text := func(most int) string {
		letters := make([]byte, 1+random.IntN(most))
		for i := range letters {
			letters[i] = "ab\n\xe9"[random.IntN(4)]
		}
		return string(letters)
	}
	dos := strings.NewReplacer("\n", "\r\n").Replace
	for range 5000 {
		content, old, replacement := "\n"+text(30), text(3), text(4)
		got, err := edit.Apply(dos(content), old, replacement, true, noLimit)
		if found := strings.Contains(content, old); found != (err == nil) || (found && got != dos(strings.ReplaceAll(content, old, replacement))) {
			t.Fatalf("%q to %q in %q gave %q (%v)", old, replacement, dos(content), got, err)
		}
	}
}

func TestFailuresNameTheCause(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("other = 1\n", 500) + "server {\n\tlisten 80;\n}\n" + strings.Repeat("more = 2\n", 500)
	for _, c := range []struct{ content, old, says string }{
		{long, "server {\n\tlisten 8080;\n}", "502\t\tlisten 80;"},
		{long, "server {\n    listen 80;", "other spaces"},
		{"caf\xe9\n", "café", "not UTF-8"},
		{"\xff\xfea\x00b\x00", "ab", "UTF-16"},
		{"", "a", "empty"},
		{"aaa", "aa", "2 times"},
		{long, "more", "more than 10 times"},
	} {
		if _, err := edit.Apply(c.content, c.old, "", false, noLimit); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%q: got %v, want it to say %q", c.old, err, c.says)
		}
	}
	if _, err := edit.Apply(long, "e", strings.Repeat("x", 1<<20), true, 4<<20); err == nil {
		t.Error("a result past the limit was made")
	}
}

func TestWideTextIsRefused(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"a=1", "a=1\r\nb=2\r\n", "количество=1\nнаименование=значение\n"} {
		for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
			for _, mark := range []string{"", "\ufeff"} {
				wide := map[string][]byte{}
				for _, letter := range mark + text {
					wide["UTF-16"] = order.AppendUint16(wide["UTF-16"], uint16(letter))
					wide["UTF-32"] = order.AppendUint32(wide["UTF-32"], uint32(letter))
				}
				for encoding, content := range wide {
					_, err := edit.Apply(string(content), "1", "10", true, noLimit)
					if err == nil || !strings.Contains(err.Error(), encoding) {
						t.Errorf("%q in %s, %v: got %v", mark+text, encoding, order, err)
					}
				}
			}
		}
	}
	for _, content := range []string{"A=1\x00PATH=/bin\x00", strings.Repeat("\x00", 5000) + "n=1\n", "1\x00"} {
		if _, err := edit.Apply(content, "1", "10", false, noLimit); err != nil {
			t.Errorf("%.30q is no wide text: %v", content, err)
		}
	}
}
