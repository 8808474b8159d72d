package terminal

import (
	"bytes"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/parser"
)

// display parses a terminal's output once, for both of its views.
type display struct {
	transcript *transcript
	screen     *screen
	parser     *ansi.Parser

	// applicationKeys is set while the program wants the other codes for the cursor keys.
	applicationKeys bool
	// draws is set if the output being written is more than lines of text.
	draws bool
	// asks is set by output that wants an answer, which the screen gives when it catches up.
	asks bool
}

func newDisplay(cols, rows int, answer func([]byte)) *display {
	d := &display{
		transcript: newTranscript(cols, rows), screen: &screen{cols: cols, rows: rows, answer: answer},
		parser: ansi.NewParser(),
	}
	d.parser.SetDataSize(256)
	d.parser.SetHandler(ansi.Handler{
		Print: func(r rune) {
			if !d.screen.fullScreen && (r < ansi.DEL || r > ansi.APC) {
				d.transcript.print(r)
			}
		},
		Execute: func(code byte) {
			d.draws = d.draws || code == ansi.SO || code == ansi.SI
			if !d.screen.fullScreen {
				d.transcript.control(code)
			}
		},
		HandleCsi: d.sequence,
		HandleEsc: func(cmd ansi.Cmd) {
			d.draws = true
			if cmd == 'c' {
				d.screen.fullScreen, d.applicationKeys = false, false
			}
		},
		HandleOsc: func(_ int, data []byte) {
			d.draws, d.asks = true, d.asks || bytes.HasSuffix(data, []byte("?"))
		},
	})
	return d
}

// write takes valid UTF-8.
func (d *display) write(output []byte) {
	d.draws = d.parser.State() != parser.GroundState
	for rest := output; len(rest) > 0; {
		// Most output is runs of ASCII, which need no parsing.
		n := 0
		if d.parser.State() == parser.GroundState {
			n = printablePrefix(rest)
		}
		if n == 0 {
			d.parser.Advance(rest[0])
			n = 1
		} else if !d.screen.fullScreen {
			d.transcript.printASCII(rest[:n])
		}
		rest = rest[n:]
	}
	d.screen.add(output, !d.draws && d.parser.State() == parser.GroundState)
}

func (d *display) sequence(cmd ansi.Cmd, params ansi.Params) {
	final := cmd.Final()
	d.draws = d.draws || (cmd != 'm' && cmd != 'K')
	switch {
	case final == 'n' || final == 'c' || (final == 'p' && cmd.Intermediate() == '$'):
		d.asks = true
	case cmd.Prefix() == '?' && (final == 'h' || final == 'l'):
		for _, param := range params {
			if mode := param.Param(0); mode == int(ansi.ModeCursorKeys) {
				d.applicationKeys = final == 'h'
			} else if isFullScreenMode(mode) {
				d.screen.fullScreen = final == 'h'
			}
		}
	case cmd == ansi.Cmd(final) && !d.screen.fullScreen:
		d.transcript.sequence(final, params)
	}
}

// restart goes on after a panic in write, with the text that was final and nothing else.
func (d *display) restart() {
	d.parser.Reset()
	d.transcript.restart()
	d.screen.gap, d.screen.skipped = true, true
}

func (d *display) resize(cols, rows int) {
	d.transcript.leaveMargin()
	d.transcript.cols, d.transcript.rows = cols, rows
	d.screen.resize(cols, rows)
}
