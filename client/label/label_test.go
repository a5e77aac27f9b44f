package label_test

import (
	"fmt"
	"testing"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/client/label"
)

func Example() {
	german := label.For("de-DE,de;q=0.9,en;q=0.5")
	fmt.Println(german.Badge(client.Badge{Category: "helmets", Name: "Helme", Rank: 1041}))
	fmt.Println(german.Headline(client.Badge{Category: client.Overall, Name: "Radhaus", Rank: 1}))
	// Output:
	// Nr. 1.041 in Helme
	// Bestseller Nr. 1 in Radhaus
}

func TestEachLanguageHasItsWordsAndNumbers(t *testing.T) {
	for tags, want := range map[string]string{
		"en":       "#12,041 overall; #7 in 5% X; #1 Best Seller",
		"de":       "Nr. 12.041 insgesamt; Nr. 7 in 5% X; Bestseller Nr. 1",
		"de-CH":    "Nr. 12’041 insgesamt; Nr. 7 in 5% X; Bestseller Nr. 1",
		"fr":       "n° 12\u00a0041 au classement général; n° 7 dans 5% X; n° 1 des ventes",
		"es":       "n.º 12.041 en general; n.º 7 en 5% X; n.º 1 más vendido",
		"it":       "n. 12.041 in generale; n. 7 in 5% X; n. 1 più venduto",
		"pt-BR":    "n.º 12.041 no geral; n.º 7 em 5% X; n.º 1 mais vendido",
		"fi,nl":    "nr. 12.041 in totaal; nr. 7 in 5% X; Bestseller nr. 1",
		"ja":       "総合12,041位; 5% Xで7位; ベストセラー1位",
		"ar":       "#12,041 overall; #7 in 5% X; #1 Best Seller",
		"not a;;;": "#12,041 overall; #7 in 5% X; #1 Best Seller",
	} {
		l, overall := label.For(tags), client.Badge{Category: client.Overall, Name: client.Overall, Rank: 12041}
		got := l.Badge(overall) + "; " + l.Headline(client.Badge{Category: "x", Name: "5% X", Rank: 7})
		if overall.Rank = 1; got+"; "+l.Headline(overall) != want {
			t.Errorf("%s: got %q; %q", tags, got, l.Headline(overall))
		}
	}
}
