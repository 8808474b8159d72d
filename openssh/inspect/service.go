package inspect

import (
	"context"
	"time"

	"ssh-mcp/openssh/logs"
	"ssh-mcp/openssh/run"
)

// Outcome says whether a unit's state is known.
type Outcome string

// The outcomes.
const (
	Checked     Outcome = "checked"
	NoSystemd   Outcome = "no_systemd"
	NoUnit      Outcome = "no_unit"
	NotMeasured Outcome = "not_measured"
)

// Service is the state of a systemd unit. Its properties are nil unless it was checked and has them.
type Service struct {
	Unit         string   `json:"unit"`
	Outcome      Outcome  `json:"outcome"       enum:"checked,no_systemd,no_unit,not_measured"`
	Attention    Findings `json:"attention"`
	Gaps         Gaps     `json:"not_measured"`
	Description  *string  `json:"description"`
	Enabled      *string  `json:"enabled"`
	ActiveState  *string  `json:"active_state"`
	SubState     *string  `json:"sub_state"`
	Since        *string  `json:"since"         doc:"When it came into this state"`
	PID          *int     `json:"pid"`
	Restart      *string  `json:"restart"`
	RestartAfter *string  `json:"restart_after"`
	Restarts     *int     `json:"restarts"`
	StatusHead   string   `json:"status_head"`
	RecentLog    *string  `json:"recent_log"`
}

// ServiceRequest names a unit, and the part of its journal to show.
type ServiceRequest struct {
	Unit     string
	LogLines int
	// Since is an age such as 2h, or anything that journalctl takes.
	Since string
}

// CheckService reads a unit's state and the end of its journal.
func CheckService(
	ctx context.Context, host *run.Host, patience time.Duration, request ServiceRequest,
) (Service, error) {
	since := request.Since
	if _, isAge := logs.Age(since); isAge {
		since = "-" + since
	}
	r, err := probe(ctx, host, patience, serviceProbe.With(serviceInputs{request.Unit, request.LogLines, since}))
	return parseService(r, request), err
}

func parseService(r reading, request ServiceRequest) Service {
	service := Service{Unit: request.Unit, Outcome: NotMeasured}
	properties := r.section("properties")
	values, err := properties.values("="), properties.failure()
	if err == nil && values["ActiveState"] == "" {
		err = errUnknownForm
	}
	switch {
	case properties.absent():
		service.Outcome = NoSystemd
		return service
	case !service.Gaps.add("state", err):
	case values["LoadState"] == "not-found" && values["ActiveState"] == "inactive":
		service.Outcome = NoUnit
	default:
		service.Outcome, service.StatusHead = Checked, r.section("status").text()
		service.fill(values)
		service.judge(values)
	}
	// A unit that is gone may have left a log, but that it has none is no gap.
	log := r.section("log")
	if request.LogLines > 0 && (log.text() != "" || service.Outcome != NoUnit) &&
		service.Gaps.add("recent_log", log.failure()) {
		service.RecentLog = new(log.text())
	}
	return service
}

func (s *Service) fill(values map[string]string) {
	text := func(name string) *string {
		if value := values[name]; value != "" && value != "n/a" {
			return &value
		}
		return nil
	}
	s.Description, s.Enabled, s.ActiveState, s.SubState = text("Description"), text("UnitFileState"), text("ActiveState"), text("SubState")
	s.Since, s.Restart, s.RestartAfter = text("StateChangeTimestamp"), text("Restart"), text("RestartUSec")
	if pid := int(whole(values["MainPID"])); pid > 0 {
		s.PID = &pid
	}
	if text("NRestarts") != nil {
		s.Restarts = new(int(whole(values["NRestarts"])))
	}
}

func (s *Service) judge(values map[string]string) {
	cause := values["Result"]
	switch values["ExecMainCode"] { // waitid's si_code
	case "1":
		cause += ", exit status " + values["ExecMainStatus"]
	case "2", "3":
		cause += ", killed by signal " + values["ExecMainStatus"]
	}
	switch {
	case values["ActiveState"] == "failed":
		s.Attention.critical("it has failed (%s)", cause)
	case values["SubState"] == "auto-restart":
		s.Attention.critical("it ended (%s) and waits to be restarted", cause)
	}
	if s.Restarts != nil && *s.Restarts > 0 {
		s.Attention.warn("systemd has restarted it by itself, %d times", *s.Restarts)
	}
	if state := values["LoadState"]; state != "loaded" {
		s.Attention.warn("its unit file is %s", state)
	}
	if values["NeedDaemonReload"] == "yes" {
		s.Attention.warn("its unit file has changed on disk; systemctl daemon-reload reads it")
	}
}
