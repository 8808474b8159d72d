package mcpserver

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"ssh-mcp/tools/internal/enforce"
)

const (
	// confirmKey names both the request and the one field of its form.
	confirmKey   = "confirm"
	questionLife = 15 * time.Minute
	// maxQuestion is more than anyone reads in a dialog.
	maxQuestion = 4000
)

// ask returns a question for the client to put to the user or, if params bring the answer to it, nil for a yes.
func (q *questions) ask(params mcp.CallToolParams, about []byte, message string) error {
	subject := sha256.Sum256(append(about, "\x00"+message...))
	if params.RequestState == "" && len(params.InputResponses) == 0 {
		return &enforce.QuestionError{Token: q.open(subject), Message: legible(message)}
	}
	if !q.redeem(params.RequestState, subject) {
		return fmt.Errorf("%w: the answer is to another question, or came too late", enforce.ErrDeclined)
	}
	answer := server.ElicitationResponse(params.InputResponses, confirmKey)
	if answer == nil || answer.Action != mcp.ElicitationResponseActionAccept {
		return enforce.ErrDeclined
	}
	// Some clients accept a form unseen, and leave it empty.
	if form, _ := answer.Content.(map[string]any); form[confirmKey] != true {
		return enforce.ErrDeclined
	}
	return nil
}

func canElicit(ctx context.Context) bool {
	var offered *mcp.ElicitationCapability
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.Modern {
		if info.ClientCapabilities != nil {
			offered = info.ClientCapabilities.Elicitation
		}
	} else if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		offered = session.GetClientCapabilities().Elicitation
	}
	// With neither mode named, forms are meant.
	return offered != nil && (offered.Form != nil || offered.URL == nil)
}

// legible spells out the characters with which a caller could hide or reorder text, and owns up to a cut.
func legible(message string) string {
	var text strings.Builder
	for at, r := range message {
		if text.Len() > maxQuestion {
			fmt.Fprintf(&text, "\n[%d more bytes are not shown]", len(message)-at)
			break
		}
		if r == '\n' || r == '\t' || unicode.IsPrint(r) {
			text.WriteRune(r)
		} else {
			text.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return text.String()
}

func questionResult(q *enforce.QuestionError) *mcp.CallToolResult {
	const form = `{"type":"object","properties":{"confirm":{"type":"boolean","title":"Yes, go ahead"}},"required":["confirm"]}`
	params := mcp.ElicitationParams{Message: q.Message, RequestedSchema: json.RawMessage(form)}
	return server.NewInputRequestBuilder(q.Token).Elicit(confirmKey, params).ToolResult()
}

// questions are those that await an answer. mcp-go passes on whatever state a client sends, so a
// token is good once, and only for what it was issued for.
type questions struct {
	mu      sync.Mutex
	waiting map[string]openQuestion
}

type openQuestion struct {
	subject [sha256.Size]byte
	expires time.Time
}

func (q *questions) open(subject [sha256.Size]byte) (token string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting == nil {
		q.waiting = map[string]openQuestion{}
	}
	now := time.Now()
	maps.DeleteFunc(q.waiting, func(_ string, old openQuestion) bool { return now.After(old.expires) })
	token = rand.Text()
	q.waiting[token] = openQuestion{subject, now.Add(questionLife)}
	return token
}

func (q *questions) redeem(token string, subject [sha256.Size]byte) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	asked, found := q.waiting[token]
	delete(q.waiting, token)
	return found && asked.subject == subject && time.Now().Before(asked.expires)
}
