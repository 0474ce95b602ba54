//go:build !linux

package site

import "errors"

func mountDisk(string) error   { return errors.ErrUnsupported }
func unmountDisk(string) error { return errors.ErrUnsupported }
func fillDisk(string) error    { return errors.ErrUnsupported }
func freeDisk(string) error    { return errors.ErrUnsupported }
