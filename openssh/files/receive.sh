# shellcheck shell=sh disable=SC2154,SC2034,SC2094
# Takes a large file from stdin into a stage, which it leaves for put.sh, or for a later try if the
# input ends early. The offset that it prints is where the input must start.
# Its inputs are those of target.sh, and verify, which asks for the sum.
[ -z "$present" ] || { describe "$target" && refuse_links; }
open_stage "$stage_in" "$key" "$identity"
true >>"$stage/part" && true >"$stage/busy" || exit
keep=yes
[ -n "$verify" ] && hasher=$bulk || hasher=
say "S$stage"
say "O$(wc -c <"$stage/part")"
say .
# The hasher follows the file as it grows, so it sees what was stored and cannot hold up the copy.
follow() {
	[ -n "$hasher" ] || return 0
	while [ -e "$stage/busy" ] && kill -0 $$; do
		cat || return
		sleep 0.02 || sleep 1
	done
	cat
} 2>/dev/null
{
	follow <"$stage/part" | digest | {
		cat <&3 >>"$stage/part" || { rm -f "$stage/busy" "$stage/part"; exit 1; }
		rm -f "$stage/busy"
		say H
		cat
	}
} 3<&0
[ -d "$stage" ] || fail stage-lost
# What could not be stored, as on a full disk, is not kept.
[ -e "$stage/part" ] || { keep='' && exit 1; }
say .
