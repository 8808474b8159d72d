package call

import (
	"path"
	"slices"
	"strings"

	"ssh-mcp/openssh/files"
)

// Row is one line of a listing: its cells, and then a path.
type Row struct {
	Cells []Cell
	// Path is relative to the listing's folder. After follows it, as a link's target does.
	Path, After string
}

// Cell is a value in a row.
type Cell struct {
	Text string
	// Shared is set in a column whose values a reader can tell by their form, so that the usual one can be left out.
	Shared bool
}

// Rows adds a listing of folder. What most rows share is said once: a cell in the title, and a folder above its names.
func (p *Page) Rows(folder string, rows []Row) {
	usual := usualCells(rows)
	var text strings.Builder
	text.WriteString(files.Shown(folder))
	if said := slices.DeleteFunc(slices.Clone(usual), func(cell string) bool { return cell == "" }); len(said) > 0 {
		text.WriteString(" (unless shown: " + strings.Join(said, " ") + ")")
	}
	text.WriteString(":\n")
	for len(rows) > 0 {
		parent, _ := path.Split(rows[0].Path)
		together := slices.IndexFunc(rows, func(row Row) bool { other, _ := path.Split(row.Path); return other != parent })
		if together < 0 {
			together = len(rows)
		}
		indent := ""
		if together == 1 {
			parent = ""
		} else if parent != "" {
			indent = " "
			text.WriteString("in " + files.Shown(parent) + "\n")
		}
		for _, row := range rows[:together] {
			text.WriteString(indent)
			for i, cell := range row.Cells {
				if cell.Text != usual[i] {
					text.WriteString(cell.Text + " ")
				}
			}
			text.WriteString(files.Shown(strings.TrimPrefix(row.Path, parent)) + row.After + "\n")
		}
		rows = rows[together:]
	}
	p.Text(text.String())
}

// usualCells returns the commonest value of each shared column, if it occurs more than twice.
func usualCells(rows []Row) []string {
	if len(rows) == 0 {
		return nil
	}
	usual := make([]string, len(rows[0].Cells))
	for i := range usual {
		counts, most := map[string]int{}, 2
		for _, row := range rows {
			cell := row.Cells[i]
			if counts[cell.Text]++; cell.Shared && counts[cell.Text] > most {
				usual[i], most = cell.Text, counts[cell.Text]
			}
		}
	}
	return usual
}

// SharedFolder returns the start that all paths have, up to and with its last slash. It is empty for fewer than two.
func SharedFolder(paths []string) string {
	if len(paths) < 2 {
		return ""
	}
	shared, _ := path.Split(paths[0])
	for _, other := range paths {
		for !strings.HasPrefix(other, shared) {
			shared, _ = path.Split(strings.TrimSuffix(shared, "/"))
		}
	}
	return shared
}
