package files

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// This is the lock of lock.sh, played through SFTP, so that writers of both kinds exclude each other. A writer puts an
// empty file, its claim, into the folder, and lists the claims there. It has the lock if no other is alive.
const (
	claimPrefix = stagePrefix + "000000000000-lock-"
	// sftpClaim is followed by a writer's token, and by 0 in place of a process id.
	sftpClaim = claimPrefix + "folder-sftp-"
	// claimLifetime is how long the claim of a writer that cannot be seen is taken to live.
	claimLifetime = 2 * time.Minute
	lockPause     = 20 * time.Millisecond
)

func (a *access) lockPatience() time.Duration { return time.Duration(a.lockSeconds()) * time.Second }

func (a *access) lockedOut(lock string) error {
	return fmt.Errorf("nothing was written: another write held the lock for more than %v. Try again. The lock is %s",
		a.lockPatience(), Shown(lock))
}

// locked runs change while no other commit to a file in folder does.
func (s *sftpStage) locked(ctx context.Context, folder string, change func() error) error {
	claim := path.Join(folder, sftpClaim+s.writer.token+"-0")
	s.claim = claim
	defer s.unlock(ctx)
	deadline := time.Now().Add(s.f.lockPatience())
	for {
		began := time.Now()
		rival, err := s.makeClaim(ctx)
		switch {
		case err != nil:
			return fmt.Errorf("nothing was written: %w", err)
		case rival == "":
			return change()
		case time.Now().After(deadline):
			return s.f.lockedOut(rival)
		}
		if err := s.f.do(ctx, "rm "+quote(claim)); WasCut(err) {
			return fmt.Errorf("nothing was written: %w", err)
		}
		// Two writers that both stepped back must not come again together, however slow the link.
		select {
		case <-time.After(rand.N(lockPause + 2*time.Since(began))):
		case <-ctx.Done():
			return fmt.Errorf("nothing was written: %w", context.Cause(ctx))
		}
	}
}

// unlock takes the claim back. If that fails, close tries again.
func (s *sftpStage) unlock(ctx context.Context) {
	if s.claim != "" && !s.f.lost && ctx.Err() == nil && !WasCut(s.f.do(ctx, "rm "+quote(s.claim))) {
		s.claim = ""
	}
}

// makeClaim puts the stage's claim up, removes the dead ones beside it, and returns a living one if there is any.
func (s *sftpStage) makeClaim(ctx context.Context) (rival string, err error) {
	scratch, remove, err := s.f.scratchFolder()
	if err != nil {
		return "", err
	}
	defer remove()
	empty, folder := filepath.Join(scratch, "empty"), path.Dir(s.claim)
	if err := hole(empty, 0); err != nil {
		return "", err
	}
	replies, err := s.f.run(ctx, "put "+quoteLocal(empty)+" "+quote(s.claim), listStarting(path.Join(folder, claimPrefix)))
	if err != nil {
		return "", err
	} else if replies[0].err != nil {
		return "", replies[0].err
	}
	claims := s.f.session.parseListing(replies[1].lines)
	at := slices.IndexFunc(claims, func(e Entry) bool { return path.Clean(e.Name) == s.claim })
	if at < 0 {
		s.f.note("The directory cannot be listed, so the write was not locked against other writers.")
		return "", nil
	}
	var removals []string
	for _, other := range claims {
		name := path.Clean(other.Name)
		if name == s.claim || (other.Kind != File && other.Kind != Dir) || path.Dir(name) != folder {
			continue
		}
		token, bySFTP := strings.CutPrefix(strings.TrimSuffix(path.Base(name), "-0"), sftpClaim)
		state := s.f.liveness(token)
		if state == living || (state == elsewhere && !isOlder(other, claims[at], claimLifetime)) {
			return name, nil
		}
		if bySFTP {
			// Its rename may still be on the way, in a frozen link. That must find nothing to rename.
			stage := quote(path.Join(folder, stagePrefix)) + "*" + quote("-"+token+"-sftp/")
			removals = append(removals, "rm "+stage+"part", "rm "+stage+"new/part")
		}
		if other.Kind == Dir {
			removals = append(removals, "rmdir "+quote(name))
		} else {
			removals = append(removals, "rm "+quote(name))
		}
	}
	_, err = s.f.run(ctx, removals...)
	return "", err
}

// isOlder reports whether e is sure to be more than age older than fresh, which was just made beside it.
func isOlder(e, fresh Entry, age time.Duration) bool {
	return fresh.Modified.Sub(e.Modified) >= age+e.Precision
}

// listStarting is the command that lists the entries whose paths start so. With two matches for each, ls shows a
// folder itself and not its content.
func listStarting(prefix string) string { return "ls -ln " + quoteForLs(prefix, "") + "*{,}" }
