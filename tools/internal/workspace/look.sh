# Enters $folder, and says who works there and what its repository has checked out. It reads git's file itself, since
# git refuses another user's repository and may not be installed.
cd -P "$folder" || exit
say user "$(id -un 2>/dev/null || id -u)"
top=$PWD
until [ -e "$top/.git" ] || [ -z "$top" ]; do top=${top%/*}; done
store=$top/.git
if [ -f "$store" ] && IFS= read -r line <"$store"; then
	# A linked work tree or a submodule names its store.
	store=${line#gitdir: }
	case $store in /*) ;; *) store=$top/$store ;; esac
fi
if [ -f "$store/HEAD" ] && IFS= read -r line <"$store/HEAD"; then
	case $line in 'ref: '*) ;; *[!0-9a-f]*) line= ;; esac
	printf '%shead %.300s' "$marker" "$line"
fi
