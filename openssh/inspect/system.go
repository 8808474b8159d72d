package inspect

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// System is what a host is. What it did not tell is empty.
type System struct {
	Hostname string `json:"hostname,omitempty"`
	OS       string `json:"os,omitempty"`
	Kernel   string `json:"kernel,omitempty"`
	Uptime   string `json:"uptime,omitempty"`
	DateUTC  string `json:"date_utc,omitempty"`
	Cores    int    `json:"cores,omitempty"`
}

func parseSystem(s *section) (system System, load *string, err error) {
	if err := s.failure(); err != nil {
		return System{}, nil, err
	}
	values := s.values("=")
	system = System{
		Hostname: values["hostname"], Kernel: values["kernel"], OS: strings.Trim(values["PRETTY_NAME"], `"'`), Cores: int(whole(values["cores"])),
	}
	if now := whole(values["now"]); now > 0 {
		system.DateUTC = time.Unix(now, 0).UTC().Format(time.RFC3339)
	}
	if seconds, _, found := strings.Cut(values["uptime"], "."); found {
		system.Uptime = span(time.Duration(whole(seconds)) * time.Second)
	}
	figures := regexp.MustCompile(`\d+\.\d+`).FindAllString(values["load"], 3)
	if len(figures) < 3 {
		return system, nil, errors.New(cmp.Or(s.said(), "the host gave no load average"))
	}
	return system, new(strings.Join(figures, " ")), nil
}

func (f *Findings) judgeLoad(load *string, cores int) {
	if load == nil || cores == 0 {
		return
	}
	if fiveMinutes, _ := strconv.ParseFloat(strings.Fields(*load)[1], 64); fiveMinutes >= 2*float64(cores) {
		f.warn("load is %s on %d cores", *load, cores)
	}
}

// Memory is as free -h shows it: what is not available counts as used.
type Memory struct {
	Total     string `json:"total"`
	Used      string `json:"used"`
	Free      string `json:"free"`
	Available string `json:"available"`
	Pct       int    `json:"pct"`
	SwapTotal string `json:"swap_total"`
	SwapUsed  string `json:"swap_used"`
}

func parseMemory(s *section) (*Memory, error) {
	if err := s.failure(); err != nil {
		return nil, err
	}
	values := s.values(":")
	kib := func(key string) int64 { return whole(strings.TrimSuffix(values[key], " kB")) }
	total, available := kib("MemTotal"), kib("MemAvailable")
	if values["MemAvailable"] == "" { // before Linux 3.14
		available = kib("MemFree") + kib("Buffers") + kib("Cached")
	}
	if total == 0 || values["MemFree"] == "" {
		return nil, errUnknownForm
	}
	used := max(total-available, 0)
	return &Memory{
		Total: size(total), Used: size(used), Free: size(kib("MemFree")), Available: size(available),
		Pct:       int(math.Round(100 * float64(used) / float64(total))),
		SwapTotal: size(kib("SwapTotal")), SwapUsed: size(kib("SwapTotal") - kib("SwapFree")),
	}, nil
}

func (f *Findings) judgeMemory(m *Memory) {
	if m != nil {
		f.grade(m.Pct, 90, 97, "memory is %d%% used, with %s available", m.Pct, m.Available)
	}
}
