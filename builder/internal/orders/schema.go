package orders

import (
	"slices"
	"strings"

	"github.com/salesrank/salesrank/internal/table"
)

// Indexes into fields.
const (
	fieldProduct = iota
	fieldDate
	fieldTime
	fieldQuantity
	fieldOrder
	fieldLine
	fieldBuyer
	fieldState
	fieldCancelled
	fieldOriginalHour
	fieldCategory
	fieldSubcategory
	fieldSubsubcategory
	fieldTitle
)

// clockHeaders may hold a whole time, or the time of day that goes with a date.
var clockHeaders = []string{
	"time", "hour", "order time", "invoice time", "transaction time", "purchase time", "sale time", "time of day", "uhrzeit",
}

var fields = []table.Field{
	fieldProduct: table.ProductField,
	fieldDate: {Name: "date", Headers: []string{
		"order date", "invoice date", "purchase date", "transaction date", "sale date", "date", "date created",
		"created date", "date ordered", "day", "bestelldatum", "datum",
	}},
	fieldTime: {Name: "time", Headers: append(slices.Clone(clockHeaders),
		"timestamp", "date time", "order date time", "order timestamp", "order purchase timestamp", "event time",
		"ordered at", "placed at", "purchased at", "sold at", "created at", "created", "processed at", "paid at", "ts",
	)},
	fieldQuantity: {Name: "quantity", Headers: []string{
		"units", "qty", "lineitem quantity", "quantity ordered", "qty ordered", "quantity purchased", "order quantity",
		"item quantity", "product quantity", "product qty", "quantity sold", "qty sold", "units sold", "net quantity", "menge", "anzahl",
	}},
	fieldOrder: {Name: "order", Headers: []string{
		"order id", "order number", "order no", "order name", "order ref", "order reference", "amazon order id", "increment id",
		"invoice no", "invoice number", "invoice id", "invoice", "transaction id", "receipt id", "receipt number", "receipt", "bestellnummer",
	}},
	fieldLine: {Name: "line", Headers: []string{
		"line id", "line number", "line no", "line item id", "order line id", "order line number", "order line", "order item id",
	}},
	fieldBuyer: {Name: "buyer", Headers: []string{
		"buyer id", "customer id", "customer number", "customer no", "user id", "client id", "customer", "buyer email",
		"customer email", "email", "billing email", "email billing", "user", "kundennummer",
	}},
	fieldState: {Name: "state", Headers: []string{
		"order state", "order status", "financial status", "status", "payment status", "state",
	}},
	fieldCancelled:      {Name: "cancelled_at", Headers: []string{"canceled at", "cancellation date", "date cancelled"}},
	fieldOriginalHour:   {Name: "original_hour"},
	fieldCategory:       table.CategoryField,
	fieldSubcategory:    table.SubcategoryField,
	fieldSubsubcategory: table.SubsubcategoryField,
	fieldTitle:          table.TitleField,
}

// Schema returns the fields of an order file, given the user's --column choices.
func Schema(choices map[string]string) *table.Schema {
	return &table.Schema{Fields: fields, Columns: choices, Refine: func(m *table.Mapping) error {
		if isShopify(m) && !m.Has(fieldOrder) {
			m.Set(fieldOrder, m.Find("Name"))
		}
		if m.Find("state") >= 0 && !besideAddress(m) {
			m.Set(fieldState, m.Find("state"))
		}
		if !m.Has(fieldProduct) {
			m.Set(fieldProduct, m.Columns[fieldTitle])
		}
		if m.Has(fieldDate) && m.Has(fieldTime) && !oneOf(m.Column(fieldTime), clockHeaders) {
			// Each is a whole time, and only one is needed.
			if choices["date"] == "" {
				m.Set(fieldDate, -1)
			} else {
				m.Set(fieldTime, -1)
			}
		}
		listsWholeOrders := m.Has(fieldOrder) && m.Has(fieldState) && !m.Has(fieldQuantity)
		switch {
		case !m.Has(fieldProduct) && !listsWholeOrders:
			return m.Missing(fieldProduct)
		case !m.Has(fieldTime) && !m.Has(fieldDate):
			return m.Missing(fieldTime)
		}
		return nil
	}}
}

func isShopify(m *table.Mapping) bool { return m.Find("Lineitem name", "Lineitem sku") >= 0 }

// besideAddress reports whether a column named State could be part of an address.
func besideAddress(m *table.Mapping) bool {
	return slices.ContainsFunc(m.Header, func(header string) bool {
		folded := table.Fold(header)
		return slices.ContainsFunc([]string{"city", "town", "zip", "zipcode", "postalcode", "postcode", "country", "region", "street", "address"},
			func(part string) bool { return strings.HasSuffix(folded, part) })
	})
}

func oneOf(header string, headers []string) bool {
	return slices.ContainsFunc(headers, func(h string) bool { return table.Fold(h) == table.Fold(header) })
}
