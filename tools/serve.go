package tools

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const (
	// Clients send TERM two seconds after they close stdin. Calls under way get lastCalls of that
	// to finish, which also lets a script pipe a call in and read its answer.
	lastCalls = 1200 * time.Millisecond
	lastWords = 400 * time.Millisecond
)

// question is an error with which a handler asks the client for input, and expects to be called again.
type question interface {
	error
	toolResult() *mcp.CallToolResult
}

// Serve speaks MCP on stdin and stdout until stdin ends or ctx does.
func (s *Server) Serve(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	out, offers := &lineWriter{to: stdout}, s.offers()
	lines, feed := io.Pipe()
	defer feed.Close()
	d := &dispatcher{
		mcp: s.mcpServer(offers, out), out: out, listener: feed,
		urgentTools: map[string]bool{}, byID: map[string]*request{}, open: map[*request]bool{},
	}
	for _, offer := range offers {
		d.urgentTools[offer.name] = offer.tool.urgent
	}

	// mcp-go's stdio server provides the session, through which a call can ask the user.
	stdio := server.NewStdioServer(d.mcp)
	stdio.SetErrorLogger(slog.NewLogLogger(s.log.Handler(), slog.LevelDebug))
	inputEnded, listened := make(chan struct{}), make(chan error, 1)
	stdio.SetContextFunc(func(session context.Context) context.Context {
		go func() {
			readLines(stdin, out, func(line []byte) { d.dispatch(session, line) })
			close(inputEnded)
		}()
		return session
	})
	go func() { listened <- stdio.Listen(context.WithoutCancel(ctx), lines, out) }()

	var err error
	select {
	case err = <-listened:
	case <-ctx.Done():
	case <-inputEnded:
		finishing, cancel := context.WithTimeout(ctx, lastCalls)
		defer cancel()
		d.await(finishing, func(r *request) bool { return !r.endless })
		d.abandon(func(r *request) bool { return !r.urgent })
		// A stop that was asked for is carried out, within its own time-out, unless a signal comes.
		d.await(ctx, func(r *request) bool { return r.urgent })
	}
	every := func(*request) bool { return true }
	d.abandon(every)
	answering, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	d.await(answering, every)
	return err
}

func (s *Server) mcpServer(offers []offer, out *lineWriter) *server.MCPServer {
	withheld := withheldTools(offers)
	// A filter would also keep unlisted names from answering, so they are taken out of the answer.
	hooks := &server.Hooks{}
	hooks.AddAfterListTools(func(_ context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
		var listed []mcp.Tool
		for _, offer := range offers {
			at := slices.IndexFunc(result.Tools, func(t mcp.Tool) bool { return t.Name == offer.name })
			if offer.listed && at >= 0 {
				listed = append(listed, result.Tools[at])
			}
		}
		result.Tools = append(result.Tools[:0], listed...)
	})
	mcpServer := server.NewMCPServer("ssh-mcp", s.settings.Version,
		server.WithInstructions(withoutMentions(instructions, withheld)), server.WithHooks(hooks),
		server.WithToolCapabilities(false), server.WithResourceCapabilities(false, false))
	for _, offer := range offers {
		listing := offer.tool.listing(offer.name)
		listing.Description = withoutMentions(listing.Description, withheld)
		mcpServer.AddTool(listing, s.handler(offer, out))
	}
	mcpServer.AddResources(s.resources()...)
	return mcpServer
}

func (s *Server) handler(offer offer, out *lineWriter) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var report func(Progress)
		if meta := request.Params.Meta; meta != nil && meta.ProgressToken != nil {
			report = func(p Progress) {
				if !cancelledByClient(ctx) {
					out.progress(meta.ProgressToken, p)
				}
			}
		}
		arguments, _ := ctx.Value(argumentsKey{}).(json.RawMessage)
		c := &call{server: s, tool: offer.tool, name: offer.name, request: &request}
		return c.run(ctx, arguments, report).toMCP(), nil
	}
}

func (r Result) toMCP() *mcp.CallToolResult {
	if r.question != nil {
		return r.question.toolResult()
	}
	result := &mcp.CallToolResult{
		Content: []mcp.Content{mcp.NewTextContent(r.Text)}, IsError: r.IsError, RawStructuredContent: r.Structured,
	}
	if r.Notes != "" {
		result.Content = append(result.Content, mcp.NewTextContent(r.Notes))
	}
	return result
}
