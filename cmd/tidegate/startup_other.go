//go:build !linux

package main

func unmapStartupCode() {}
