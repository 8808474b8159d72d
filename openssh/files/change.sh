# Changes several files, runs commands, and takes it all back if one fails. change.go sends the requests. Once the commit
# has begun, this needs nothing more from the link, and only KILL keeps it from ending applied or rolled back.
#
# $run.state has one line: our pid, our start, and the state. It is overwritten in place, which a full disk allows.
# $run.running exists while the files may be between old and new.
start_folder=$PWD late='' halted='' mute='' steps=0 reached=0

# watch SECONDS sets $late when they are over, and stops what we are running then. end_watch calls it off.
watch() {
	late=''
	(
		trap '' TERM
		cd / && waited=0
		while [ "$waited" -lt "$1" ]; do
			sleep 1
			kill -0 $$ || exit
			[ $((waited % 20)) != 0 ] || refresh_claims
			waited=$((waited + 1))
		done
		kill -USR1 $$ && exec "${_mcp_sh:-sh}" -c "$stopper" sh $$
	) </dev/null >/dev/null 2>&1 &
	pulse=$!
}
end_watch() { if [ -n "$late" ]; then wait "$pulse"; pulse=''; else stop_pulse; fi; }

# tell is say for when the link may be gone. Some shells would keep what they could not write, for the next file.
tell() { [ -n "$mute" ] || (say "$@") || mute=yes; } 2>/dev/null
set_state() { state=$* && echo "$$ ${own_start:--} $state" 1<>"$run.state"; } 2>/dev/null
begin_step() {
	at_step=$1
	set_state running "$1"
	tell state "yes yes $state"
}

open_run() {
	for run in "$first_store" "$spare"; do
		open_store "$run" || continue
		run=$run/$change
		(umask 077 && printf '%-99s\n' "$$ ${own_start:--} running prepare" >"$run.state" &&
			for name in place check activate verify rollback awaiting; do true >"$run.$name" || exit; done) && break
		rm -f "$run".*
	done 2>/dev/null
	[ -f "$run.state" ] || fail stateless
	unrecorded=$run.state
	for name in place check activate verify rollback awaiting confirmed refused; do add_litter "$run.$name"; done
}

# attempt STEP LINE runs a command of the caller's, and sets $code. A separator tells its output from an earlier try's.
attempt() {
	printf '\036' >>"$run.$1"
	(cd "$start_folder" 2>/dev/null || cd / || exit; eval "$2") </dev/null >>"$run.$1" 2>&1
	code=$?
	[ "$code" -lt 256 ] || code=$((128 + code % 128))
	# A TERM that the command outlived was its own, as of "kill 0".
	[ "$code" = 143 ] || halted=
	[ "$code" = 0 ]
} 2>/dev/null
run_step() {
	[ -n "$2" ] || return 0
	begin_step "$1"
	watch "$limit"
	attempt "$1" "$2"
	end_watch
	[ "$code" = 0 ] || [ -z "$late" ] || code=late
	[ "$code" = 0 ]
}
run_verify() {
	[ -n "$verify" ] || return 0
	begin_step verify
	watch "$verify_within"
	last_code=late
	until attempt verify "$verify" || [ -n "$late$halted" ]; do
		last_code=$code
		sleep 0.25 2>/dev/null || [ -n "$late" ] || sleep 1
		[ -z "$late$halted" ] || break
	done
	end_watch
	[ "$code" = 0 ] || { code=$last_code && return 1; }
}
# The verdict renames $run.awaiting and the deadline removes it, so only one of them can.
await_verdict() {
	[ "$confirm_within" -gt 0 ] || return 0
	begin_step confirm
	watch "$confirm_within"
	{ (read -r verdict <&7 && case $verdict in confirmed | refused) mv "$run.awaiting" "$run.$verdict" ;; esac) & } 7<&0
	listener=$!
	while [ -e "$run.awaiting" ] && [ -z "$late$halted" ]; do sleep 0.1 || [ -n "$late" ] || sleep 1; done
	rm -f "$run.awaiting"
	kill -9 "$listener"
	end_watch
	if [ -e "$run.refused" ]; then code=refused; else code=late; fi
	[ -e "$run.confirmed" ]
} 2>/dev/null

place_all() {
	begin_step place
	while [ "$reached" -lt "$steps" ]; do
		reached=$((reached + 1))
		enter "$reached"
		"do_$action" >>"$run.place" 2>&1 || { code=1 broken_step=$step && return 1; }
	done
	[ -z "$check$activate$verify" ] || each_step hide_step
}
# A TERM, as when the host shuts down, takes the change back.
goes_on() { [ -z "$halted" ] || { code=halted && return 1; }; }
go_forward() {
	place_all && goes_on && run_step check "$check" && goes_on || return
	activated=yes
	run_step activate "$activate" && goes_on && run_verify && goes_on && await_verdict
}
# save_output STEP NAME reports the end of a step's output, and keeps that unless nothing is to be kept.
save_output() {
	text=$(tail -c 4000 "$run.$1")
	tell "$2" "$text"
	[ -z "$keeps" ] || (umask 077 && printf %s "$text" >"$run.$2")
} 2>/dev/null
go_back() {
	failed=$at_step cause="$at_step $code" unrestored=''
	begin_step restore
	while [ "$reached" -gt 0 ]; do
		enter "$reached"
		"undo_$action" >>"$run.rollback" 2>&1 || unrestored=yes
		reached=$((reached - 1))
	done
	# Files that are partly new are not activated again.
	[ -n "$rollback$unrestored" ] || rollback=$activate
	if { [ -z "$activated" ] || run_step rollback "$rollback"; } && [ -z "$unrestored" ]; then
		set_state rolled_back "$cause"
		litter=$all_litter
	elif [ -z "$unrestored" ]; then
		set_state rollback_failed "$cause" rollback "$code"
		save_output rollback rollback-output
	else
		set_state rollback_failed "$cause" restore 1
		save_output rollback rollback-output
		litter=$lock_litter keep=yes
	fi
	[ "$failed" = confirm ] || save_output "$failed" output
}

flush_change() { is_like_tree || each_step flush_step; }
lock_change_target() { :; }
check_change() { each_step check_step; }
keep_change() {
	staged_litter=$litter
	if [ -n "$keeps" ] && has_room "$old_size"; then
		add_litter "$store/$change.change"
		add_litter "$store/$change.olds"
		each_step keep_step
		write_record
	fi
	[ -n "$keeps" ] && [ -n "$store" ] || aside=backup/
	each_step back_up_step
	true >"$run.running" || fail said
	# This also takes the name of the last file to the disk.
	[ -n "$aside" ] || flush "$store/$change.change" 2>/dev/null || give_up full
	[ -n "$aside" ] || end_record "$old_size"
}
place_change() {
	# Signals that are caught, unlike those that are ignored, do not stay so for the commands.
	trap : HUP INT PIPE
	trap 'halted=yes' TERM
	trap 'late=yes' USR1
	stop_pulse
	all_litter=$litter litter=$staged_litter stopper=$command_stopper activated=''
	if go_forward; then
		set_state applied
		if [ -n "$undoes" ] && [ -e "$first_store/$undoes.running" ]; then
			echo '0 - undone' 1<>"$first_store/$undoes.state"
			for name in "$first_store/$undoes.running" "$first_store/$undoes".stage*; do add_litter "$name"; done
		fi
		[ -z "$undoes" ] || true 2>/dev/null >"$first_store/$undoes.reversed"
	else
		go_back
	fi
}

# plan STEPS comes after the steps' definitions and before their content.
plan() {
	steps=$1
	lock_litter="$litter \"\$run.running\""
	each_step make_stage
	# It goes last, since those who ask about the change wait for that.
	add_litter "$run.running"
}
# go KEEPS OLD-SIZE LIMIT VERIFY-WITHIN CONFIRM-WITHIN STOPPER CHECK ACTIVATE VERIFY ROLLBACK comes last, after
# the definition of write_record. Times are in seconds, and the commands are lines for eval.
go() {
	keeps=$1 old_size=$2 limit=$3 verify_within=$4 confirm_within=$5 command_stopper=$6
	check=$7 activate=$8 verify=$9 rollback=${10}
	stop_pulse
	watch $((limit + steps / 10))
	each_step stage_step
	commit change
	say left "$left_over"
	[ "$state" != applied ] || [ "$steps" = 0 ] || name_mounts / .
	say state "no no $state"
	exit 0
}

# call_off ends a change that will not be started. One that ends otherwise leaves its state, as proof that it did nothing.
call_off() { [ -n "$dry_run" ] || unrecorded=$run.state; exit 0; }

own_stage ''
name_claimant
name_unfinished "$undoes"
[ -n "$dry_run" ] || open_run
# The locks must not wait for a caller whose link has frozen.
trap 'fail late' USR1
stopper="kill -TERM -$$"
watch "$patience"
look "$@"
unrecorded=''
say end
serve
