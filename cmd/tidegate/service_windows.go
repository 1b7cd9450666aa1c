package main

func activatedSockets() ([]socket, error) { return nil, nil }
