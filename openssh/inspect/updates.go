package inspect

import (
	"fmt"
)

// Updates are what the host's package lists, as they are, hold for it.
type Updates struct {
	Manager        string `json:"manager"`
	Upgradable     int    `json:"upgradable"`
	Security       *int   `json:"security"        doc:"Known for apt only"`
	RebootRequired *bool  `json:"reboot_required"`
}

func (f *Findings) readUpdates(r reading, gaps *Gaps) *Updates {
	counted, reboot := r.section("updates"), r.section("reboot")
	var required *bool
	if reboot.failure() == nil {
		if required = new(reboot.text() == "yes"); *required {
			f.warn("a reboot is pending")
		}
	}
	if !gaps.add("updates", counted.failure()) {
		return nil
	}
	gaps.add("pending reboot", reboot.failure())
	values := counted.values("=")
	updates := &Updates{Manager: values["manager"], Upgradable: int(whole(values["all"])), RebootRequired: required}
	if security, known := values["security"]; known {
		updates.Security = new(int(whole(security)))
	}
	switch pending := fmt.Sprintf("%d packages can be upgraded", updates.Upgradable); {
	case updates.Security != nil && *updates.Security > 0:
		f.warn("%s, %d of them for security", pending, *updates.Security)
	case updates.Upgradable > 50:
		f.warn("%s", pending)
	}
	if values["stale"] != "" {
		f.warn("the package lists are over a week old, so there may be more updates")
	}
	return updates
}
