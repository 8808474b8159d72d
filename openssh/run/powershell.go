package run

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The statements that give a PowerShell command its cwd and env. They hold no double quote, which Windows would take
// off on the way, and no text of the caller's: that comes in base64 on the first line of stdin, out of argv.
const (
	// It reads a byte at a time, so that the rest stays for the command.
	powerShellReadLine = `$_mcp_s=[Console]::OpenStandardInput(); $_mcp_l=[Text.StringBuilder]::new(); ` +
		`while (($_mcp_b=$_mcp_s.ReadByte()) -gt 10) { $null=$_mcp_l.Append([char]$_mcp_b) }; `
	// PowerShell reads all of stdin itself for a command that names $input.
	powerShellTakeLine = `$null=$input.MoveNext(); $_mcp_l=$input.Current; `
	// The line holds a marker, the folder, and each variable's name and value, with a NUL between them.
	powerShellSetUp = `$_mcp_v=[Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($_mcp_l)).Split([char]0); ` +
		`if ($_mcp_v[1]) { try { Set-Location -LiteralPath $_mcp_v[1] -ErrorAction Stop; ` +
		`[Environment]::CurrentDirectory=$PWD.ProviderPath } ` +
		`catch { [Console]::Error.WriteLine($_mcp_v[0]+$_.Exception.Message); exit 1 } }; ` +
		`for ($_mcp_i=2; $_mcp_i -lt $_mcp_v.Count; $_mcp_i+=2) ` +
		`{ [Environment]::SetEnvironmentVariable($_mcp_v[$_mcp_i], $_mcp_v[$_mcp_i+1]) }; `
)

var namesInput = regexp.MustCompile(`(?i)\$\{?input\b`)

// forPowerShell returns ssh's argument for a command with cwd or env, and the line that must start its stdin.
// If the folder cannot be entered, the host prints marker and the reason on stderr, and runs nothing.
func forPowerShell(cmd Command, marker string) (argument, line string) {
	fields := []string{marker, cmd.Dir}
	for _, name := range slices.Sorted(maps.Keys(cmd.Env)) {
		fields = append(fields, name, cmd.Env[name])
	}
	read := powerShellReadLine
	if namesInput.MatchString(cmd.Text) {
		read = powerShellTakeLine
	}
	line = base64.StdEncoding.EncodeToString([]byte(strings.Join(fields, "\x00"))) + "\n"
	return read + powerShellSetUp + cmd.Text, line
}
