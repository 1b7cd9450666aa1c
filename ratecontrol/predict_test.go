package ratecontrol

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// errorRatio is the panel's absolute error over that of expecting the last period again.
func errorRatio(rates []float64) float64 {
	var p panel
	var ours, repeating float64
	for i, rate := range rates[1:] {
		p.observe(rates[i])
		ours, repeating = ours+math.Abs(p.predict()-rate), repeating+math.Abs(rates[i]-rate)
	}
	return ours / repeating
}

func TestThePanelFindsARhythm(t *testing.T) {
	rates := make([]float64, 1000)
	for i := 0; i < len(rates); i += 5 {
		rates[i] = 1000
	}
	if ratio := errorRatio(rates); ratio > 0.05 {
		t.Errorf("the error is %.2f of the simple forecast's", ratio)
	}
}

func TestThePanelLosesOnNoRealTrace(t *testing.T) {
	root := os.Getenv("TIDEGATE_TEST_DATA")
	if root == "" {
		t.Skip("TIDEGATE_TEST_DATA names no folder of public test data")
	}
	paths, _ := filepath.Glob(filepath.Join(root, "traces/*.csv"))
	if len(paths) == 0 {
		t.Fatal("the public traces are absent")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var rates []float64
		for _, row := range strings.Fields(string(text))[1:] {
			rate, _ := strconv.ParseFloat(row[strings.LastIndexByte(row, ',')+1:], 64)
			rates = append(rates, rate)
		}
		ratio := errorRatio(rates)
		if t.Logf("%s: %.3f", filepath.Base(path), ratio); ratio > 1.001 {
			t.Errorf("on %s the error is %.3f of the simple forecast's", filepath.Base(path), ratio)
		}
	}
}
