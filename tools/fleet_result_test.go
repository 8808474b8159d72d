package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"ssh-mcp/openssh/run"
	"ssh-mcp/openssh/spool"
)

// A thousand logins would take minutes, so the results go straight to the tally.
func TestAThousandDifferingResultsFit(t *testing.T) {
	t.Parallel()
	for _, limit := range []int{4096, DefaultMaxOutput} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			c := &call{server: &Server{settings: Settings{MaxOutput: limit}, spool: spool.New(func() (string, error) { return dir, nil }, limit)}}
			for i := range maxHosts {
				c.fleet = append(c.fleet, &destination{name: fmt.Sprintf("web-%d.a-rather-long-name-of-a-region.example.invalid", i)})
			}
			tally := newFleetTally(c)
			for i := range c.fleet {
				visit := newFleetVisit(c, i)
				visit.ran = run.Result{Outcome: run.Exited}
				// JSON makes these characters longer.
				_, _ = io.WriteString(&visit.stdout, strings.Repeat(fmt.Sprintf("\x1b[1m\"é%d\"\n", i), 60))
				if i >= maxHosts-2 {
					visit.ran.Outcome, visit.err = run.TimedOut, fmt.Errorf("failure %d", i)
				}
				tally.add(visit)
				visit.output.Discard()
			}
			result := c.render(tally.result())

			var answer fleetResult
			if err := json.Unmarshal(result.Structured, &answer); err != nil {
				t.Fatal(err)
			}
			if len(result.Text) > limit || len(result.Structured) > limit || strings.Contains(result.Text+string(result.Structured), "cut ") {
				t.Errorf("%d bytes of text and %d of structure:\n%s", len(result.Text), len(result.Structured), result.Text)
			}
			if len(answer.Results) < 2 || answer.Results[0].Error != "failure 998" || answer.Results[1].Error != "failure 999" ||
				len(answer.Results)+answer.OmittedHosts != maxHosts || answer.Succeeded != maxHosts-2 || answer.OutputID == "" {
				t.Errorf("the failures do not lead, or hosts are not accounted for:\n%s", result.Structured)
			}
			report, err := io.ReadAll(tally.report.Stdout.Reader())
			lines := strings.Split(string(report), "\n")
			if last := fmt.Sprintf("%s: \x1b[1m\"é997\"", c.fleet[997].name); err != nil || len(lines) < 61*maxHosts || !slices.Contains(lines, last) {
				t.Errorf("the report has %d lines, and must have %q: %v", len(lines), last, err)
			}
		})
	}
}

func TestAPanicOnOneHostIsThatHostsUnknownOutcome(t *testing.T) {
	t.Parallel()
	c := &call{
		server: &Server{settings: Settings{MaxOutput: DefaultMaxOutput}, spool: spool.New(nil, DefaultMaxOutput)},
		fleet:  []*destination{{name: "web-1"}, {name: "web-2"}},
	}
	tally := newFleetTally(c)
	err := errors.Join(
		tally.visit(0, func(*fleetVisit) (run.Result, error) { panic("a bug") }),
		tally.visit(1, func(*fleetVisit) (run.Result, error) { return run.Result{Outcome: run.Exited}, nil }))
	result, _ := tally.result()
	first := result.Results[0]
	if err != nil || first.Outcome != run.Unknown || !strings.Contains(first.Error, "a bug") || result.Succeeded != 1 ||
		result.audited[0].Outcome != "unknown" {
		t.Errorf("got %+v, %v", result, err)
	}
}
