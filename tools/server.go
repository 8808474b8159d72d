package tools

import (
	"cmp"
	"log/slog"
	"sync"

	"ssh-mcp/openssh"
	"ssh-mcp/openssh/spool"
	"ssh-mcp/tools/policy"
	"ssh-mcp/tools/profile"
)

// DefaultMaxOutput is what most clients pass to their model whole. `ssh-mcp config` lowers it for the others.
const DefaultMaxOutput = 32768

// Settings are the operator's choices.
type Settings struct {
	SSH          openssh.Options
	ProfilesFile string
	Tools        Selection
	// MaxOutput bounds a result's text, and its structure.
	MaxOutput int
	// MaxLines, unless 0, bounds the lines of a result's text.
	MaxLines                    int
	VisibleHosts, VerbatimHosts policy.HostPatterns
	// FilesBySFTP sends every file operation through the system's sftp.
	FilesBySFTP bool
	Policy      PolicySettings
	// OneCall is set in a process that ends after one call, which has no use for a spare channel.
	OneCall bool
	Version string
	Log     *slog.Logger
}

// Server holds what calls share. Making one connects nowhere.
type Server struct {
	settings Settings
	log      *slog.Logger
	ssh      *openssh.Client
	profiles *profile.Store
	spool    *spool.Spool
	enforcer *enforcer
	slots    *slots
	held     sync.Map
}

// NewServer returns a server that must be closed.
func NewServer(settings Settings) (*Server, error) {
	settings.Log = cmp.Or(settings.Log, slog.New(slog.DiscardHandler))
	settings.SSH.Log, settings.SSH.ProfilesFile, settings.SSH.OneCall = settings.Log, settings.ProfilesFile, settings.OneCall
	settings.MaxOutput = cmp.Or(settings.MaxOutput, DefaultMaxOutput)
	enforcer, err := newEnforcer(settings)
	if err != nil {
		return nil, err
	}
	client := openssh.NewClient(settings.SSH)
	return &Server{
		settings: settings, log: settings.Log, ssh: client, enforcer: enforcer,
		profiles: profile.Open(settings.ProfilesFile, settings.Log),
		spool:    spool.New(client.ScratchDir, settings.MaxOutput),
		slots:    newSlots(),
	}, nil
}

// held returns the server's one value of type T, for a family that keeps things between calls.
// If *T has a method Close(), that is called when the server closes, and must not take long.
func held[T any](s *Server) *T {
	value, _ := s.held.LoadOrStore((*T)(nil), new(T))
	kept, _ := value.(*T)
	return kept
}

// Close ends terminals, tunnels and logins under way. Remote commands and shared masters go on.
func (s *Server) Close() {
	var closing sync.WaitGroup
	for _, value := range s.held.Range {
		if closer, ok := value.(interface{ Close() }); ok {
			closing.Go(closer.Close)
		}
	}
	closing.Wait()
	s.ssh.Close()
}
