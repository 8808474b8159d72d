package tools

import (
	"fmt"
	"slices"
	"strings"

	"ssh-mcp/tools/schema"
)

type family struct {
	name  string
	tools []*tool
}

// catalogue is every tool, in the order of the reference page.
func catalogue() []family {
	return []family{
		{"run", []*tool{execTool, multiExecTool, outputTool}},
		{"files", fileTools},
		{"jobs", jobTools},
		{"logs", logTools},
		{"inspect", inspectTools},
		{"local", localTools},
		{"interactive", interactiveTools},
	}
}

// Selection is the value of SSH_MCP_TOOLS: names of families and tools, "core" or "all".
// An empty one selects every tool.
type Selection []string

// ParseSelection reads names separated by commas. A tool's name may leave out its "ssh_".
func ParseSelection(list string) (Selection, error) {
	known := []string{"all", "core"}
	for _, family := range catalogue() {
		known = append(known, family.name)
		for _, t := range family.tools {
			known = append(known, t.names()...)
		}
	}
	var selection Selection
	for _, name := range strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' }) {
		if !slices.Contains(known, name) && slices.Contains(known, "ssh_"+name) {
			name = "ssh_" + name
		}
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%q is no tool or family%s", name, schema.Suggest(name, known))
		}
		selection = append(selection, name)
	}
	return selection, nil
}

func (t *tool) names() []string {
	if t.otherName == "" {
		return []string{t.name}
	}
	return []string{t.name, t.otherName}
}

// names reports whether the selection asks for t by its own name or its family's.
func (s Selection) names(family string, t *tool) bool {
	return slices.ContainsFunc(s, func(name string) bool { return name == family || slices.Contains(t.names(), name) })
}

func (s Selection) includes(family string, t *tool) bool {
	return len(s) == 0 || slices.Contains(s, "all") || (t.core && slices.Contains(s, "core")) || s.names(family, t)
}

// offer is a name that answers.
type offer struct {
	name   string
	tool   *tool
	listed bool
}

// offers returns the names that answer under these settings.
func (s *Server) offers() []offer {
	selection := s.settings.Tools
	listsOtherNames := slices.Contains(selection, "all") || (len(selection) == 0 && s.settings.ProfilesFile != "")
	var offers []offer
	for _, family := range catalogue() {
		for _, t := range family.tools {
			if !selection.includes(family.name, t) || !s.permits(t, selection.names(family.name, t)) {
				continue
			}
			offers = append(offers, offer{t.name, t, true})
			if t.otherName != "" {
				offers = append(offers, offer{t.otherName, t, listsOtherNames || slices.Contains(selection, t.otherName)})
			}
		}
	}
	return offers
}

// Arguments returns the names of each tool's arguments.
func Arguments() map[string][]string {
	arguments := map[string][]string{}
	for _, family := range catalogue() {
		for _, t := range family.tools {
			var names []string
			for _, property := range schema.Input(t.input).Properties {
				names = append(names, property.Name)
			}
			arguments[t.name] = names
		}
	}
	return arguments
}
