//go:build !unix

package inuse

import (
	"errors"
	"os"
)

func lockShared(*os.File) error { return errors.ErrUnsupported }

func probe(*os.File) error { return errors.ErrUnsupported }
