package run

// A shared channel runs one script after another, each in a frame of its own. An exchange has the channel to itself, and
// gives it back only after the idle marker: a script that finds it taken gets another channel, and never waits.

// requestLoop is the first request of a shared channel. Each later one follows a line that says so, because a stop
// which came too late for its watcher, or the end of one, is left on stdin and must end the loop.
const requestLoop = `set +e; while read -r _mcp_r && [ "$_mcp_r" = next ] && ` + readRequest + `; do :; done; exit 0`

// killFrame is for the watcher of a channel that we have closed, whose shell would otherwise hold the session for as long
// as a daemon holds descriptor 9. A read that ends with a higher status has run into the login's TMOUT.
const killFrame = `{ [ $? -gt 1 ] || kill -KILL $$; exit; }`

// shares reports whether cmd runs on a shared channel. Behind sudo or in a container each script passes the gate by
// itself, so that it is judged and logged there.
func (h *Host) shares(cmd Command) bool {
	atLogin := h.entry == nil && !cmd.Sudo
	hasInput := len(cmd.Input) > 0 || cmd.Stream != nil || cmd.TTY
	return cmd.onlyReads && atLogin && !hasInput && h.Way == Framed && !h.NoSpare && h.Multiplexed()
}

// sharedRequest is [frame.request] for a shell that stays, and leaves it as it was.
//
// The script and all that it starts hold a pipe as descriptor 9, which is read to its end. So the idle marker proves that
// nothing is left to print into the next script's output. A line in that pipe says that the end has been reported: a
// stop kills both sides of it, and leaves that to the frame.
func (f frame) sharedRequest(launch string, startBy int64) string {
	work := "{ " + f.child(launch) + " 9>&1 >&6 6>&-; { " + f.reportEnd() + "} >&6; echo; }"
	return "next\n" + f.inBulk(asLine(f.ifLate(startBy)+"else "+standAside+startWatcher(killFrame)+
		"{ "+work+" | { read -r _mcp_r && ! read -r _mcp_r; }; } 6>&1 || { "+f.reportEnd()+endWatcher+"exit 0; }; "+
		endWatcher+"exec <&7 2>&8 7<&- 8>&-; trap - TERM; "+f.markBoth("2", markIdle)+"; fi"))
}

func (x *exchange) sendShared(startBy int64) {
	request := x.sharedRequest(x.launch, startBy)
	if !x.looping {
		x.looping, request = true, requestLoop+"\n"+request
	}
	x.send(request)
}

// leftIdle reports whether the exchange has ended so that another can follow on its channel.
func (x *exchange) leftIdle() bool { return x.idleStreams == 2 && x.streams == 0 && !x.givingUp }
