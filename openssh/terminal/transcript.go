package terminal

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/mattn/go-runewidth"
)

const (
	// MaxUnread is how much unread text a terminal is sure to keep. The oldest goes first.
	MaxUnread = 1 << 20
	// maxLine is the length from which a line's start can no longer be rewritten.
	maxLine = 16 << 10
	// covered fills the cell that the right half of a wide character takes.
	covered rune = 0
)

// transcript turns a terminal's output into lines of text, with what was overwritten or erased gone.
// Unlike a screen it keeps long lines whole and what scrolled away, and it is fast enough for a flood.
type transcript struct {
	cols, rows int

	// lines are those that the cursor can still reach. A column counts on through a line's wraps.
	lines    [][]rune
	row, col int
	// atMargin says that the last character filled a row, and the cursor has not left that row yet.
	atMargin bool
	// addressedRow is the screen row that the cursor was last put on, or 0 if it has moved on since.
	addressedRow int

	// unread is text that is final. What lines hold from freshRow and freshCol on follows it.
	unread             []byte
	freshRow, freshCol int
	// passed counts the bytes before unread, and dropped those of them that nobody has read or been told of.
	passed, dropped int64
}

func newTranscript(cols, rows int) *transcript {
	return &transcript{cols: cols, rows: rows, lines: make([][]rune, 1)}
}

// restart forgets the lines that are not final yet, and counts them as dropped.
func (t *transcript) restart() {
	for _, line := range t.lines {
		t.dropped += int64(len(line))
	}
	*t = transcript{
		cols: t.cols, rows: t.rows, lines: make([][]rune, 1), unread: t.unread, passed: t.passed, dropped: t.dropped,
	}
}

func (t *transcript) print(r rune) {
	if t.col >= maxLine {
		t.seal()
		t.lines, t.row, t.col = [][]rune{t.lines[t.row][:0]}, 0, t.col%t.cols
		t.freshRow, t.freshCol = 0, t.col
	}
	t.put(r)
	if r >= utf8.RuneSelf && runewidth.RuneWidth(r) == 2 {
		t.put(covered)
	}
	t.atMargin = t.col%t.cols == 0
}

func (t *transcript) printASCII(text []byte) {
	line := t.lines[t.row]
	if t.col != len(line) || t.col+len(text) > maxLine {
		for _, b := range text {
			t.print(rune(b))
		}
		return
	}
	t.touch()
	for _, b := range text {
		line = append(line, rune(b))
	}
	t.lines[t.row], t.col, t.atMargin = line, len(line), len(line)%t.cols == 0
}

func (t *transcript) put(r rune) {
	t.touch()
	line := t.lines[t.row]
	for len(line) <= t.col {
		line = append(line, ' ')
	}
	line[t.col] = r
	t.lines[t.row] = line
	t.col++
}

// touch makes a line that was already reported count as new, whole, when it is about to change.
func (t *transcript) touch() {
	if t.row > t.freshRow || (t.row == t.freshRow && t.col >= t.freshCol) {
		return
	}
	t.freshRow, t.freshCol = t.row, 0
	if n := len(t.unread); n > 0 && t.unread[n-1] != '\n' {
		t.unread = append(t.unread, '\n')
	}
}

// leaveMargin puts the cursor where a terminal holds it after a row's last character: on that character.
func (t *transcript) leaveMargin() {
	if t.atMargin {
		t.col, t.atMargin = t.col-1, false
	}
}

// toColumn moves within the row that the cursor is on.
func (t *transcript) toColumn(x int) {
	t.col += min(max(x, 0), t.cols-1) - t.col%t.cols
}

func (t *transcript) control(code byte) {
	switch code {
	case '\r':
		t.leaveMargin()
		t.toColumn(0)
	case '\b':
		t.leaveMargin()
		t.toColumn(t.col%t.cols - 1)
	case '\t':
		t.leaveMargin()
		t.toColumn(t.col%t.cols/8*8 + 8)
	case '\n', '\v', '\f':
		t.leaveMargin()
		t.down()
	}
}

func (t *transcript) down() {
	t.addressedRow = 0
	if t.col-t.col%t.cols+t.cols < len(t.lines[t.row]) {
		t.col += t.cols
		return
	}
	t.col %= t.cols
	if t.row++; t.row < len(t.lines) {
		return
	}
	var reused []rune
	if len(t.lines) >= t.rows {
		reused = t.lines[0][:0]
		if t.freshRow == 0 {
			t.unread = appendLine(t.unread, t.lines[0], t.freshCol)
			t.freshCol = 0
			t.bound()
		}
		t.lines, t.row, t.freshRow = slices.Delete(t.lines, 0, 1), t.row-1, max(0, t.freshRow-1)
	}
	t.lines = append(t.lines, reused)
}

func (t *transcript) up() {
	switch {
	case t.col >= t.cols:
		t.col -= t.cols
	case t.row > 0:
		t.row--
		t.col += max(0, len(t.lines[t.row])-1) / t.cols * t.cols
	}
}

// sequence applies a control sequence that moves the cursor or edits a line.
func (t *transcript) sequence(final byte, params ansi.Params) {
	mode, _, _ := params.Param(0, 0)
	n := min(max(mode, 1), maxSide)
	// grep --color erases to the end of the row after each match, also at the margin.
	if final == 'm' || (final == 'K' && t.atMargin) {
		return
	}
	t.leaveMargin()
	switch x := t.col % t.cols; final {
	case 'A', 'F':
		for range n {
			t.up()
		}
	case 'B', 'E':
		for range min(n, t.rows) {
			t.down()
		}
	case 'C':
		t.toColumn(x + n)
	case 'D':
		t.toColumn(x - n)
	case 'G', '`':
		t.toColumn(n - 1)
	case 'H', 'f':
		column, _, _ := params.Param(1, 1)
		t.address(n, column-1)
	case 'd':
		t.address(n, x)
	default:
		t.edit(final, mode, n)
	}
	if final == 'E' || final == 'F' {
		t.toColumn(0)
	}
}

// address follows a program that draws: each row that it goes to becomes a new line.
func (t *transcript) address(row, x int) {
	if row != t.addressedRow {
		t.row = len(t.lines) - 1
		if t.col = len(t.lines[t.row]); t.col > 0 {
			t.down()
		}
	}
	t.addressedRow = row
	t.toColumn(x)
}

func (t *transcript) edit(final byte, mode, n int) {
	line, rowStart := t.lines[t.row], t.col-t.col%t.cols
	rowEnd := rowStart + t.cols
	switch {
	case final == 'K' && mode == 0:
		t.erase(t.col, rowEnd)
	case final == 'K' && mode == 1:
		t.erase(rowStart, t.col+1)
	case final == 'K':
		t.erase(rowStart, rowEnd)
	case final == 'X':
		t.erase(t.col, min(t.col+n, rowEnd))
	case final == 'J' && mode == 0:
		t.erase(t.col, len(line))
		if t.lines = t.lines[:t.row+1]; t.freshRow > t.row {
			t.touch()
		}
	case final == 'P' && t.col < len(line):
		t.touch()
		t.lines[t.row] = slices.Delete(line, t.col, min(t.col+n, len(line)))
	case final == '@' && t.col < len(line) && len(line) < maxLine:
		t.touch()
		t.lines[t.row] = slices.Insert(line, t.col, slices.Repeat([]rune{' '}, n)...)
	}
}

func (t *transcript) erase(from, to int) {
	line, cursor := t.lines[t.row], t.col
	if from >= len(line) {
		return
	}
	t.col = from
	t.touch()
	t.col = cursor
	if to >= len(line) {
		t.lines[t.row] = line[:from]
		return
	}
	for i := from; i < to; i++ {
		line[i] = ' '
	}
}

func appendCells(text []byte, cells []rune) []byte {
	for _, r := range cells {
		if r != covered {
			text = utf8.AppendRune(text, r)
		}
	}
	return text
}

// end returns the length of line without the blanks that follow column keep.
func end(line []rune, keep int) int {
	n := len(line)
	for n > keep && line[n-1] == ' ' {
		n--
	}
	return n
}

func appendLine(text []byte, line []rune, from int) []byte {
	from = min(from, len(line))
	return append(appendCells(text, line[from:end(line, from)]), '\n')
}

// appendFresh adds what is new in lines, and returns the column at which that ends. The blanks
// before the cursor stay: they are part of a prompt.
func (t *transcript) appendFresh(text []byte) ([]byte, int) {
	last, from := len(t.lines)-1, t.freshCol
	for _, line := range t.lines[t.freshRow:last] {
		text, from = appendLine(text, line, from), 0
	}
	line := t.lines[last]
	to := end(line, t.col)
	return appendCells(text, line[min(from, to):to]), max(from, to)
}

func (t *transcript) bound() {
	if len(t.unread) <= MaxUnread+MaxUnread/4 {
		return
	}
	cut := len(t.unread) - MaxUnread
	if at := bytes.LastIndexByte(t.unread[:cut], '\n'); at >= cut-maxLine {
		cut = at + 1
	}
	for !utf8.RuneStart(t.unread[cut]) {
		cut--
	}
	t.unread = t.unread[:copy(t.unread, t.unread[cut:])]
	t.passed, t.dropped = t.passed+int64(cut), t.dropped+int64(cut)
}

// seal makes all text so far final, and returns the position that follows it.
func (t *transcript) seal() int64 {
	t.unread, t.freshCol = t.appendFresh(t.unread)
	t.freshRow = len(t.lines) - 1
	t.bound()
	return t.passed + int64(len(t.unread))
}

// since returns the unread text from a position on, and leaves it unread.
func (t *transcript) since(position int64) string {
	text, _ := t.appendFresh(slices.Clone(t.unread[min(max(0, position-t.passed), int64(len(t.unread))):]))
	return string(text)
}

// take returns the unread text, and how many bytes before it were dropped.
func (t *transcript) take() (text string, dropped int64) {
	t.passed = t.seal()
	text, dropped = string(t.unread), t.dropped
	t.unread, t.dropped = nil, 0
	return text, dropped
}
