# Takes a large file from stdin into a stage, which it leaves for put.sh, or for a later try if the
# input ends early. The offset that it prints is where the input must start.
if [ -n "$present" ]; then
	if [ "$flag" = -f ]; then count=%l; else count=%h; fi
	links=$(stat "$flag" "$count" "$target") || exit
	refuse_links "$links"
fi
open_stage "$stage_in" "$key" "$identity"
true >>"$stage/part" && true >"$stage/busy" || exit
keep=yes
say stage "$stage"
say made "$made"
say offset "$(wc -c <"$stage/part")"
say end
# The hasher follows the file as it grows, so it sees what was stored and cannot hold up the copy.
read_growing() {
	[ -n "$hasher" ] || return 0
	while [ -e "$stage/busy" ] && kill -0 $$; do
		cat || return
		sleep 0.02 || sleep 1
	done
	cat
} 2>/dev/null <"$stage/part"
# store copies descriptor 3 into the stage, and then passes on the sum that comes on stdin.
store() {
	cat <&3 >>"$stage/part" || { rm -f "$stage/busy" "$stage/part"; exit 1; }
	rm -f "$stage/busy"
	say hash
	cat
}
{ read_growing | digest | (store); } 3<&0
[ -d "$stage" ] || fail stage-lost
# What could not be stored, as on a full disk, is not kept.
[ -e "$stage/part" ] || { keep='' && exit 1; }
say end
