//go:build !linux

package service

import "errors"

func letEnter(string, string) error { return errors.ErrUnsupported }
