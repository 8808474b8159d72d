# Stops a command: TERM, and KILL three seconds later. $1 is the marker's nonce, $2 the frame's pid
# and $3 the login shell's, which sshd makes the leader of a process group. If $4 is KILL, there is no TERM.
# If $5 is set, KILL goes to the whole group at once. That kills the frame too, if it is in the group.
#
# The command is that group and the frame's descendants, since timeout, sudo and job control move
# children to other groups, and some servers make no group. The frame and its ancestors are spared.
nonce=$1 frame=$2 group=$3 first=${4:-TERM} at_once=${5-}
trap '' TERM PIPE HUP
mark() { printf '\036%s:%s;' "$nonce" "$1"; }
mark stopping
newline='
'

# Sets rows to a word "pid,parent,group" for each live process but this one's own.
snapshot() {
	rows=
	if [ -r "/proc/$$/stat" ]; then
		# The pid comes from the file's name, because a process chooses what its own line says.
		table=$(exec grep '' /proc/[0-9]*/stat /dev/null) linux=yes
	else
		table=$(exec ps -A -o pid= -o stat= -o ppid= -o pgid=) linux=
	fi
	set -f
	IFS=$newline
	for line in $table; do
		IFS=' '
		if [ "$linux" ]; then
			process=${line#/proc/}
			line="${process%%/*} ${line##*\) }"
		fi
		process='' life='' parent=''
		for word in $line; do
			[ -z "$parent" ] || break
			if [ "$life" ]; then parent=$word; elif [ "$process" ]; then life=$word; else process=$word; fi
		done
		case $life in Z* | X*) continue ;; esac
		[ "$process" = $$ ] || [ "$parent" = $$ ] || rows="$rows $process,$parent,$word"
	done
	set +f
	[ "$rows" ]
}

# Sets spared to the frame and its ancestors.
find_spared() {
	spared=' ' process=$frame
	while :; do
		spared="$spared$process "
		case $rows in *" $process,"*) ;; *) return ;; esac
		process=${rows#*" $process,"}
		process=${process%%,*}
		case $spared in *" $process "*) return ;; esac
	done
}

# Sets alive to the command's processes, and strays to those of them outside the group.
# A process stays known after its parent has died.
known=' '
find_members() {
	grew=yes
	while [ "$grew" ]; do
		grew='' alive='' strays=''
		for row in $rows; do
			process=${row%%,*} parent=${row#*,} its_group=${row##*,}
			parent=${parent%,*}
			case $spared in *" $process "*) continue ;; esac
			case $known in *" $process "*) ;; *)
				case " $frame$known" in *" $parent "*) ;; *) [ "$its_group" = "$group" ] || continue ;; esac
				known="$known$process " grew=yes
				;;
			esac
			alive="$alive $process"
			[ "$its_group" = "$group" ] || strays="$strays $process"
		done
	done
}

if ! snapshot; then
	kill -TERM "-$group"
	sleep 3
	kill -KILL "-$group"
	exit
fi
find_spared
find_members
if [ "$first" = TERM ]; then
	kill -TERM "-$group"
	kill -CONT "-$group"
	for process in $strays; do kill -TERM "$process" && kill -CONT "$process"; done
fi

# The pauses add up to three seconds. A sleep that knows no fractions takes the longer ones whole.
for pause in 0.01 0.04 0.15 0.3 0.5 1 1; do
	[ "$first" = TERM ] || break
	sleep "$pause" || [ "$pause" != 0.5 ] || sleep 1
	snapshot && find_members
	[ "$alive" ] || { mark stopped:TERM; exit; }
done
[ -z "$at_once" ] || kill -KILL "-$group"
for pause in 0.01 0.04 0.15 0.3; do
	for process in $alive; do kill -KILL "$process"; done
	sleep "$pause"
	snapshot && find_members
	[ "$alive" ] || { mark stopped:KILL; exit; }
done
mark "survived:$(printf '%.200s' "$alive")"
