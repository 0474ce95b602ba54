// Package scratch makes temporary files for records that must not outlive the process.
package scratch

import (
	"errors"
	"os"
)

// File opens a file in TMPDIR that has no name, and so is gone once it is closed or its process is killed.
func File() (*os.File, error) {
	file, err := os.CreateTemp("", "transit-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
