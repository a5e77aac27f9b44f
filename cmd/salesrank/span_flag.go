package main

import (
	"errors"
	"regexp"
	"strconv"
)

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
