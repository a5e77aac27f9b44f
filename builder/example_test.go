package builder_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/salesrank/salesrank/builder"
	"github.com/salesrank/salesrank/rankfile"
)

func ExampleBuild() {
	var out bytes.Buffer
	if _, err := builder.Build(context.Background(), &out, []string{"testdata/lists.csv"}, builder.Options{}); err != nil {
		log.Fatal(err)
	}

	file, err := rankfile.Open(out.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.AppendBadges(nil, "B0HELMET"))
	// Output: [#2 overall #1 in Safety] <nil>
}

func ExampleWrite() {
	var out bytes.Buffer
	_, err := builder.Write(&out, builder.Options{Name: "uk"},
		builder.List{Category: "overall", Products: []string{"B0BALL", "B0HELMET"}},
		builder.List{Category: "17", Name: "Sports Equipment", Products: []string{"B0HELMET"}},
	)
	if err != nil {
		log.Fatal(err)
	}

	file, err := rankfile.Open(out.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.AppendBadges(nil, "B0HELMET"))
	// Output: [#2 overall #1 in Sports Equipment] <nil>
}
