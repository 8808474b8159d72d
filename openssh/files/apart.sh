# Runs a program in a session of its own, which no hang-up reaches, and with nothing in its arguments but the id $1. The
# program is $3 or, without that, the first $2 bytes of stdin.
_mcp_p=${3:-$(head -c "$2")}
case $_mcp_p in *"#$1") export _mcp_p ;; *) exit 1 ;; esac
set -- "${_mcp_sh:-sh}" -c "_mcp_sh=\$0; eval \"\$_mcp_p\"" "${_mcp_sh:-sh}" "$1"
! command -v setsid >/dev/null || set -- setsid "$@"
exec "$@"
