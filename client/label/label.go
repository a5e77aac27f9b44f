// Package label words badges in the shopper's language. It is apart from package client,
// so that a storefront with its own translations links no tables of languages.
package label

import (
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/salesrank/salesrank/client"
)

// A wording holds a language's formats. In each, the rank is argument 1 and the list's name 2.
type wording struct {
	language                              language.Tag
	overall, in, bestSeller, bestSellerIn string
}

var wordings = []wording{
	{language.English, "#%d overall", "#%d in %s", "#%d Best Seller", "#%d Best Seller in %s"},
	{language.German, "Nr. %d insgesamt", "Nr. %d in %s", "Bestseller Nr. %d", "Bestseller Nr. %d in %s"},
	{language.French, "n° %d au classement général", "n° %d dans %s", "n° %d des ventes", "n° %d des ventes dans %s"},
	{language.Spanish, "n.º %d en general", "n.º %d en %s", "n.º %d más vendido", "n.º %d más vendido en %s"},
	{language.Italian, "n. %d in generale", "n. %d in %s", "n. %d più venduto", "n. %d più venduto in %s"},
	{language.Portuguese, "n.º %d no geral", "n.º %d em %s", "n.º %d mais vendido", "n.º %d mais vendido em %s"},
	{language.Dutch, "nr. %d in totaal", "nr. %d in %s", "Bestseller nr. %d", "Bestseller nr. %d in %s"},
	{language.Japanese, "総合%d位", "%[2]sで%[1]d位", "ベストセラー%d位", "%[2]sのベストセラー%[1]d位"},
}

var matcher = func() language.Matcher {
	var tags []language.Tag
	for _, w := range wordings {
		tags = append(tags, w.language)
	}
	return language.NewMatcher(tags)
}()

// Language words badges in one language. It is safe for concurrent use.
type Language struct {
	*wording
	printer *message.Printer
}

// For returns the language that best suits a tag such as "de-CH", or a whole
// Accept-Language header. It has English, German, French, Spanish, Italian,
// Portuguese, Dutch and Japanese, and gives English for any other.
func For(languages string) Language {
	wanted, _, _ := language.ParseAcceptLanguage(languages) // none, if it is malformed
	_, i, confidence := matcher.Match(wanted...)
	if confidence < language.High {
		i = 0
	}
	numbers := wordings[i].language
	for _, tag := range wanted { // a region may group digits in its own way
		if base, _ := tag.Base(); base.String() == numbers.String() {
			numbers = tag
			break
		}
	}
	return Language{&wordings[i], message.NewPrinter(numbers)}
}

// Badge gives "Nr. 1.041 in Helme". The overall list goes by its own name, if it has one.
func (l Language) Badge(b client.Badge) string { return l.word(b, l.overall, l.in) }

// Headline is [client.Headline] in the language.
func (l Language) Headline(b client.Badge) string {
	if b.Rank != 1 {
		return l.Badge(b)
	}
	return l.word(b, l.bestSeller, l.bestSellerIn)
}

func (l Language) word(b client.Badge, nameless, named string) string {
	if b.Category == client.Overall && b.Name == client.Overall {
		return l.printer.Sprintf(nameless, b.Rank)
	}
	return l.printer.Sprintf(named, b.Rank, b.Name)
}
