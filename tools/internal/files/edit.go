package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"ssh-mcp/openssh/files"
	"ssh-mcp/openssh/files/edit"
	"ssh-mcp/openssh/transfer"
	"ssh-mcp/tools/internal/args"
	"ssh-mcp/tools/internal/call"
	"ssh-mcp/tools/internal/fanout"
)

// EditFileTool is ssh_edit_file.
var EditFileTool = call.Define(call.Spec[editFileInput, call.Document]{
	About: call.About{
		Name: "ssh_edit_file", Title: "Edit a remote file", Effect: call.Destroys, Quick: true, Core: true,
		Description: "Replace exact text in a remote file, atomically, and return the diff. old_string must occur once, unless replace_all.",
	},
	Handle: editFile, OnHosts: fanout.Each(editFile),
})

// mostEditTries bounds how often an edit starts over because another writer was first.
const mostEditTries = 100

type replacement struct {
	OldString  string  `json:"old_string" role:"content" also:"old_text"`
	NewString  *string `json:"new_string" role:"content" also:"new_text"`
	ReplaceAll bool    `json:"replace_all"`
}

type editFileInput struct {
	args.Work
	args.Many
	Path string `json:"path" role:"remote-path" required:"true"`
	replacement
	Edits    []replacement `json:"edits" max:"1000" doc:"In order, all or none"`
	DryRun   bool          `json:"dry_run" doc:"Only show the diff" lean:"bare"`
	InPlace  bool          `json:"in_place" doc:"Where a rename is refused" lean:"hide"`
	Validate string        `json:"validate" role:"command" doc:"Must pass first; %s is the new file: visudo -cf %s"`
	undoable
}

// edits are the replacements for one file. listed says that the call gave them as a list.
type edits struct {
	replacements       []replacement
	listed, replaceAll bool
}

func (in *editFileInput) edits() edits {
	if len(in.Edits) > 0 {
		return edits{in.Edits, true, in.ReplaceAll}
	}
	return edits{replacements: []replacement{in.replacement}}
}

// at names the edit that a failure is about, if there are several.
func (e edits) at(i int, err error) error {
	if !e.listed {
		return err
	}
	return fmt.Errorf("edits[%d]: %w", i, err)
}

func (e edits) check() error {
	for i, r := range e.replacements {
		switch {
		case r.OldString == "":
			return e.at(i, errors.New("give old_string; ssh_write_file makes a file or appends to one"))
		case r.NewString == nil:
			return e.at(i, errors.New(`give new_string; "" deletes the text`))
		case r.OldString == *r.NewString:
			return e.at(i, errors.New("old_string and new_string are the same"))
		}
	}
	return nil
}

func (e edits) apply(c *call.Call, before string) (after string, err error) {
	after = before
	for i, r := range e.replacements {
		after, err = edit.Apply(after, r.OldString, *r.NewString, r.ReplaceAll || e.replaceAll, 2*files.MaxWhole)
		if err != nil {
			return "", e.at(i, err)
		}
		c.Note(edit.EncodingWarning(before, *r.NewString))
	}
	return after, nil
}

// applyUnlessMade passes by a file that is as the edits would leave it, so that a rollout can be repeated.
func (e edits) applyUnlessMade(c *call.Call, path, content string) (string, error) {
	note := files.Shown(path) + " has each new_string and no other old_string, so its edits count as made."
	for _, r := range e.replacements {
		if made, err := edit.IsMade(content, r.OldString, *r.NewString); err != nil {
			return "", err
		} else if !made {
			return e.apply(c, content)
		}
		if *r.NewString == "" {
			note = fmt.Sprintf("%s does not have %.60q, so nothing was deleted.", files.Shown(path), r.OldString)
		}
	}
	c.Note(note)
	return content, nil
}

func checkValidate(command string) error {
	if command != "" && !strings.Contains(command, "%s") {
		return errors.New("validate must hold %s, which stands for the new file; without it the command would check the old one")
	}
	return nil
}

func (in *editFileInput) CheckArguments() error {
	if len(in.Edits) > 0 && (in.OldString != "" || in.NewString != nil) {
		return errors.New("give old_string and new_string, or edits, not both")
	}
	return cmp.Or(checkValidate(in.Validate), in.edits().check(), needPath("path", in.Path))
}

func editFile(ctx context.Context, c *call.Call, in *editFileInput) (_ call.Document, err error) {
	path, keeper := in.Path, in.keeper(c, "ssh_edit_file")
	defer func() { reportKept(c, keeper, err) }()
	remote, err := openToChange(ctx, c, keeper, false, &path)
	if err != nil {
		return "", err
	}
	defer remote.Close()
	unlock, err := lockFile(ctx, remote, path)
	if err != nil {
		return "", err
	}
	defer unlock()
	began := time.Now()
	for try := 1; ; try++ {
		diff, err := editOnce(ctx, c, remote, in, path)
		if !errors.Is(err, files.ErrChanged) || errors.Is(err, files.ErrChangedInValidation) {
			return diff, err
		}
		if timeout := remote.host.Timeout; try == mostEditTries || (timeout > 0 && time.Since(began) > timeout) {
			return "", fmt.Errorf("%w. Another writer changed it during each of %d tries", err, try)
		}
	}
}

// editOnce reads the file and writes it back edited, unless it has changed in between.
func editOnce(
	ctx context.Context, c *call.Call, remote remoteFiles, in *editFileInput, path string,
) (call.Document, error) {
	content, err := files.ReadWhole(ctx, remote, path)
	if err != nil {
		return "", files.At(path, err)
	}
	before := string(content)
	after, err := in.edits().apply(c, before)
	if err != nil {
		return "", fmt.Errorf("%s was not changed: %w", files.Shown(path), err)
	}
	if after == before {
		return call.Document(files.Shown(path) + " was not changed: the edits give the content that it has."), nil
	}
	diff, err := unified(path, path, before, after)
	if err == nil {
		err = saveEdit(ctx, c, remote, in, path, before, after)
	}
	if err != nil {
		return "", files.At(path, err)
	}
	if !in.DryRun {
		diff = c.MadeDiff(diff)
	}
	return call.Document(diff), nil
}

func saveEdit(
	ctx context.Context, c *call.Call, remote remoteFiles, in *editFileInput, path, before, after string,
) error {
	w := files.Write{
		Path: path, Content: strings.NewReader(after), Size: int64(len(after)), Placement: files.Replace,
		Verify: true, Expect: files.SumOf([]byte(before)), Validate: in.Validate, DryRun: in.DryRun,
	}
	if in.InPlace {
		w.Placement = files.InPlace
	}
	if in.DryRun {
		c.Note(dryRunNote)
		if in.Validate == "" {
			return nil
		}
	}
	receipt, err := remote.Write(ctx, w)
	c.Note(receipt.Notes...)
	if _, reasons := transfer.Judge(remote, !in.DryRun, receipt.Verified); err == nil && len(reasons) > 0 {
		c.Note("The file was written, but not verified: " + reasons[0] + ".")
	}
	return err
}
