package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"ssh-mcp/internal/panics"
	"ssh-mcp/openssh"
	"ssh-mcp/openssh/run"
	"ssh-mcp/tools/schema"
)

// call is one use of a tool. Its methods may be used from several goroutines.
type call struct {
	server *Server
	tool   *tool
	// name is the one that the tool was called by.
	name string
	// request is nil for a call from the command line.
	request *mcp.CallToolRequest
	// input points to the tool's input struct.
	input any
	// destination is nil unless the input is targeted.
	destination *destination
	// fleet holds the admitted hosts of an input that is a fleetInput.
	fleet     []*destination
	admission admission
	// reached is set once the handler has been given a host. From then on a refusal does not prove that nothing was done.
	reached atomic.Bool

	mu       sync.Mutex
	notes    []string
	conns    []*openssh.Conn
	hosts    []*run.Host // those that the call has reached
	progress Progress
}

// note adds sentences to the result's text and structure. Empty and repeated ones are dropped.
func (c *call) note(notes ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, note := range notes {
		if note != "" && !slices.Contains(c.notes, note) {
			c.notes = append(c.notes, note)
		}
	}
}

// Call runs a tool outside MCP, by the same path. report, if not nil, is told of its progress.
// The error is only for a name that is not offered.
func (s *Server) Call(ctx context.Context, name string, arguments json.RawMessage, report func(Progress)) (Result, error) {
	var names []string
	for _, offer := range s.offers() {
		if offer.name == name || offer.name == "ssh_"+name {
			c := &call{server: s, tool: offer.tool, name: offer.name}
			return c.run(ctx, arguments, report), nil
		}
		names = append(names, offer.name)
	}
	return Result{}, fmt.Errorf("no tool %q is offered%s", name, schema.Suggest(name, names))
}

func (c *call) run(ctx context.Context, arguments json.RawMessage, report func(Progress)) Result {
	began := time.Now()
	if report != nil {
		defer c.reportProgress(began, report)()
	}
	var out output
	err := panics.Catch(func() (err error) {
		out, err = c.perform(ctx, arguments)
		return err
	})
	for _, host := range c.hosts {
		host.Release()
	}
	for _, conn := range c.conns {
		c.note(conn.TakeNotes()...)
		conn.Release()
	}
	c.server.log.DebugContext(ctx, "call ended", "tool", c.name, "failed", err != nil, "took", time.Since(began))
	return c.render(out, err)
}

func (c *call) perform(ctx context.Context, arguments json.RawMessage) (output, error) {
	c.input = reflect.New(c.tool.input).Interface()
	// One client adds wait_for_previous to the arguments of every tool.
	if err := schema.Decode(arguments, c.input, append([]string{"wait_for_previous"}, c.tool.ignored...)...); err != nil {
		return nil, err
	}
	if err := refusePasswordInName(c.input); err != nil {
		return nil, err
	}
	if in, ok := c.input.(interface{ validate() error }); ok {
		if err := in.validate(); err != nil {
			return nil, err
		}
	}
	if !c.tool.urgent {
		release, err := c.server.slots.take(ctx, c.slotKey(), c.limits().Timeout.or(defaultTimeout))
		if err != nil {
			return nil, err
		}
		defer release()
	}
	return c.enforce(ctx)
}
