engine() {
	if has docker; then
		docker "$@"
	elif has podman; then
		podman "$@"
	else
		absent 'the host has neither docker nor podman'
	fi
}

containers() { engine ps --all --format '{{.ID}}|{{.Names}}|{{.Image}}|{{.Status}}|{{.Ports}}'; }
