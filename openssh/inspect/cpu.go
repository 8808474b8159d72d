package inspect

import (
	"errors"
	"math"
	"strings"
)

// cpuShares are percentages of all cores over the sample.
type cpuShares struct {
	busy, waiting, stolen float64
}

func parseCPU(s *section) (cpuShares, error) {
	if err := s.failure(); err != nil {
		return cpuShares{}, err
	}
	if len(s.lines) != 2 {
		return cpuShares{}, errUnknownForm
	}
	// The columns after steal repeat time that is in user and nice.
	const idle, iowait, steal = 4, 5, 8
	before, after := strings.Fields(s.lines[0]), strings.Fields(s.lines[1])
	if len(before) <= steal || len(after) <= steal {
		return cpuShares{}, errUnknownForm
	}
	var ticks [steal + 1]int64
	var total int64
	for column := 1; column <= steal; column++ {
		ticks[column] = max(whole(after[column])-whole(before[column]), 0) // iowait can run backwards.
		total += ticks[column]
	}
	if total == 0 {
		return cpuShares{}, errors.New("the counters in /proc/stat stand still")
	}
	share := func(part int64) float64 { return math.Round(1000*float64(part)/float64(total)) / 10 }
	return cpuShares{
		busy: share(total - ticks[idle] - ticks[iowait]), waiting: share(ticks[iowait]), stolen: share(ticks[steal]),
	}, nil
}

func (f *Findings) judgeCPU(shares cpuShares) {
	if shares.busy >= 90 {
		f.warn("the CPU was %.0f%% busy during the sample", shares.busy)
	}
	if shares.waiting >= 30 {
		f.warn("the CPU waited for disks during %.0f%% of the sample", shares.waiting)
	}
	if shares.stolen >= 30 {
		f.warn("the hypervisor took %.0f%% of the CPU during the sample", shares.stolen)
	}
}

// Process is one of the busiest or largest.
type Process struct {
	PID    int    `json:"pid"`
	Name   string `json:"name"`
	User   string `json:"user"`
	CPUPct int    `json:"cpu_pct" doc:"Of one core"`
	Memory string `json:"memory"`
}

func parseProcesses(s *section) (busiest, largest []Process, err error) {
	if err := s.failure(); err != nil {
		return nil, nil, err
	}
	for _, line := range s.lines {
		if line == "hidden" {
			err = errors.New("other users' processes are hidden from this one")
		}
		fields := strings.SplitN(line, " ", 6)
		if len(fields) < 6 {
			continue
		}
		process := Process{
			PID: int(whole(fields[1])), CPUPct: int(whole(fields[2])), Memory: size(whole(fields[3])),
			User: fields[4], Name: fields[5],
		}
		if fields[0] == "cpu" {
			busiest = append(busiest, process)
		} else {
			largest = append(largest, process)
		}
	}
	return busiest, largest, err
}
