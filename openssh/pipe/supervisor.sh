# Runs the command that the first line of stdin launches, on the rest. $0 and $1 are the halves of the marker. After a
# success it counts the input that was left, up to $2 bytes.
_mcp_stopped=
trap _mcp_stopped=yes TERM
printf '%s%spid:%s ' "$0" "$1" $$
IFS= read -r _mcp_l && [ -z "$_mcp_stopped" ] || exit
exec 6>&2 2>/dev/null
(exec 2>&6 6>&- && eval "$_mcp_l")
_mcp_s=$?
[ -z "$_mcp_stopped" ] || exit 0
printf '%s%sstatus:%s ' "$0" "$1" "$_mcp_s"
[ "$_mcp_s" -ne 0 ] || printf '%s%sunread:%s ' "$0" "$1" $(($(head -c "$2" | wc -c)))
