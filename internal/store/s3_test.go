package store

import (
	"testing"
	"time"
)

// Signing a URL shows the host that requests would go to, and sends none.
func TestAWSIsReachedAtTheEndpointThatWasNamed(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "test")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	for _, host := range []string{"s3.eu-west-2.amazonaws.com", "s3.dualstack.eu-west-2.amazonaws.com"} {
		s, err := Open("s3://ranks?region=eu-west-2&endpoint=https://" + host)
		if err != nil {
			t.Fatal(err)
		}
		u, err := s.(*s3).core.PresignedGetObject(t.Context(), "ranks", "f", time.Minute, nil)
		if err != nil || u.Host != "ranks."+host {
			t.Errorf("%s became %v, %v", host, u, err)
		}
	}
}
