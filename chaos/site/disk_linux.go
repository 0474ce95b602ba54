package site

import (
	"errors"
	"fmt"
	"syscall"
)

const diskSize = "size=2g"

// mountDisk gives a folder a file system of its own, which can be filled without harm to the machine. It takes root.
func mountDisk(dir string) error {
	return syscall.Mount("tmpfs", dir, "tmpfs", 0, diskSize+",mode=0700")
}

func unmountDisk(dir string) error { return syscall.Unmount(dir, syscall.MNT_DETACH) }

// fillDisk shrinks the file system to what it holds.
func fillDisk(dir string) error {
	for {
		var usage syscall.Statfs_t
		if err := syscall.Statfs(dir, &usage); err != nil {
			return err
		}
		// It is refused if more was written meanwhile.
		if err := resizeDisk(dir, fmt.Sprint("nr_blocks=", usage.Blocks-usage.Bfree)); !errors.Is(err, syscall.EINVAL) {
			return err
		}
	}
}

func freeDisk(dir string) error { return resizeDisk(dir, diskSize) }

func resizeDisk(dir, size string) error {
	return syscall.Mount("tmpfs", dir, "tmpfs", syscall.MS_REMOUNT, size)
}
