# The rest of what s_client prints holds the session's keys.
# Its "New" line names the oldest protocol that has the cipher, which is the one in use only for TLS 1.3.
certificates() {
	sed -n -e '/^-----BEGIN CERTIFICATE/,/^-----END CERTIFICATE/p' -e 's/^ *\(Verify return code: \)/\1/p' \
		-e 's/^ *Protocol *: /Protocol: /p' -e 's/^New, \(TLSv1\.3\),.*/Protocol: \1/p'
}

handshake() {
	need openssl
	filtered certificates openssl s_client -showcerts -connect "$address" ${server_name:+-servername "$server_name"}
}

# Prints "file:setting" for certbot's certificates, and "hook:path" for the scripts that it runs after any renewal.
renewal() {
	home=/etc/letsencrypt
	[ -d "$home" ] || absent "there is no $home"
	for folder in "$home" "$home/renewal" "$home/renewal-hooks" "$home/renewal-hooks/deploy" "$home/renewal-hooks/post"; do
		[ ! -e "$folder" ] || { [ -r "$folder" ] && [ -x "$folder" ]; } || fail "$folder: Permission denied"
	done
	for file in "$home"/renewal/*.conf "$home/cli.ini"; do
		[ -e "$file" ] || continue
		[ -r "$file" ] || fail "$file: Permission denied"
		echo "$file:"
		grep -E '^ *((renew|deploy|post)[-_]hook|installer) *=' "$file" /dev/null
	done
	for file in "$home"/renewal-hooks/deploy/* "$home"/renewal-hooks/post/*; do
		[ -z "$(find -L "$file" -prune -type f -perm -100 2>/dev/null)" ] || echo "hook:$file"
	done
}

section handshake handshake
[ -z "$find_hook" ] || section renewal renewal
