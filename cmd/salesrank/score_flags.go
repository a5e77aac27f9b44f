package main

import (
	"errors"
	"regexp"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/salesrank/salesrank/internal/build/score"
)

// scoreFlags say how counted units become ranks.
type scoreFlags struct {
	measure          string
	halfLife, window spanFlag
	minUnits         int64
}

func (f *scoreFlags) register(flags *pflag.FlagSet) {
	f.halfLife, f.window = spanFlag(score.Default.HalfLife), spanFlag(score.Default.Window*24)
	flags.StringVar(&f.measure, "measure", string(score.Default.Measure), "order by `decay`, which favours recent sales, or by window, the units sold")
	flags.Var(&f.halfLife, "half-life", "how soon a sale loses half its weight, in whole hours or days")
	flags.Var(&f.window, "window", "how long a sale counts at all, in whole days")
	flags.Int64Var(&f.minUnits, "min-units", score.Default.MinUnits, "rank only products with at least this many `units` in the window")
}

// rules checks the flags.
func (f *scoreFlags) rules() (score.Rules, error) {
	rules := score.Rules{Measure: score.Measure(f.measure), HalfLife: int(f.halfLife), Window: int(f.window / 24), MinUnits: f.minUnits}
	if f.window%24 != 0 {
		return rules, usagef("--window is %s; give whole days, such as 30d", &f.window)
	}
	if err := rules.Check(); err != nil {
		return rules, usagef("%w", err)
	}
	return rules, nil
}

// spanFlag is a number of hours, written as 24h or 30d.
type spanFlag int

func (s *spanFlag) Set(text string) error {
	match := regexp.MustCompile(`^(\d{1,7})([hd])$`).FindStringSubmatch(text)
	if match == nil {
		return errors.New("want whole hours or days, such as 24h or 30d")
	}
	n, _ := strconv.Atoi(match[1]) // it is a few digits
	if *s = spanFlag(n); match[2] == "d" {
		*s *= 24
	}
	return nil
}

func (s *spanFlag) String() string {
	if *s > 24 && *s%24 == 0 {
		return strconv.Itoa(int(*s/24)) + "d"
	}
	return strconv.Itoa(int(*s)) + "h"
}

func (*spanFlag) Type() string { return "span" }
