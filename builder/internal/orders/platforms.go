package orders

import (
	"regexp"
	"slices"

	"github.com/salesrank/salesrank/builder/internal/dates"
	"github.com/salesrank/salesrank/internal/table"
)

// A platform says how one kind of export differs from what its headers' names suggest.
type platform struct {
	name string
	// signs tell the export: it has a header of each group.
	signs [][]string
	// columns gives a field's headers, best first. An empty list leaves the field unread.
	columns map[int][]string
	// states gives the names of states that the export writes in its own way.
	states map[string]string
	// dateOrder is assumed if no date shows it.
	dateOrder dates.Order

	// byTitle makes a line with no product go by its title.
	byTitle bool
	// firstRows says that only an order's first row has its state, wherever the others stand.
	firstRows bool
	// summaries says that a row with no product is the order's header.
	summaries bool
	// footer says that rows with no product and no time follow the orders.
	footer bool
	// lines, in an export of order headers, names the export that has their lines.
	lines string

	// numbered gives a field's headers in an export that has an order's lines side by
	// side. Each has a %d for the line's number.
	numbered map[int][]string
	// packed names the column, or the numbered columns, of an export that has a line's
	// fields in one cell, and pattern finds each line there. Its groups are named for fields.
	packed  string
	pattern *regexp.Regexp
}

// platforms are tried in order. docs/platforms.md says what each was checked against.
var platforms = []platform{
	{
		name: "Shopify", signs: [][]string{{"Lineitem name", "Lineitem sku"}}, byTitle: true, firstRows: true,
		columns: map[int][]string{fieldOrder: {"Order ID", "Order Number", "Order Name", "Name"}},
	},
	{
		name: "Shopify API", signs: [][]string{{"financial_status"}, {"line.sku"}, {"line.variant_id", "line.current_quantity"}}, byTitle: true,
		columns: map[int][]string{fieldProduct: {"sku"}, fieldTitle: {"name", "title"}, fieldOrder: {"name", "id"}, fieldTime: {"created_at"}},
	},
	{
		name: "WooCommerce, Advanced Order Export", signs: [][]string{{"Quantity (- Refund)", "Item Cost"}, {"Email (Billing)", "Order Status"}}, byTitle: true,
		columns: map[int][]string{fieldProduct: {"Product Id", "SKU"}, fieldTitle: {"Item Name", "Product Name", "Name"}, fieldLine: {"Item ID"}},
	},
	{
		name: "WooCommerce, WebToffee export", signs: [][]string{{"Product Item 1 id", "Product Item 1 SKU"}},
		columns: map[int][]string{fieldProduct: {}},
		numbered: map[int][]string{
			fieldProduct: {"Product Item %d id", "Product Item %d SKU"}, fieldQuantity: {"Product Item %d Quantity"}, fieldTitle: {"Product Item %d Name"},
		},
	},
	{
		name: "WooCommerce, WebToffee export", signs: [][]string{{"line_item_1"}, {"order_id"}},
		columns: map[int][]string{fieldProduct: {}},
		packed:  "line_item_%d", pattern: regexp.MustCompile(`product_id:(?P<product>\d+)\|.*?quantity:(?P<quantity>[^|]*)`),
	},
	{
		name: "Magento", signs: [][]string{{"qty_ordered"}, {"item_id"}, {"product_id", "sku"}, {"order_id", "increment_id"}},
		columns: map[int][]string{fieldProduct: {"product_id", "sku"}, fieldLine: {"item_id"}},
	},
	{name: "Magento", signs: [][]string{{"increment_id"}, {"entity_id", "base_grand_total"}}},
	{
		name: "BigCommerce", signs: [][]string{{"Product Details"}, {"Order ID"}},
		columns: map[int][]string{fieldProduct: {}, fieldQuantity: {}},
		packed:  "Product Details", pattern: regexp.MustCompile(`Product ID: ?(?P<product>\d+), Product Qty: ?(?P<quantity>[^,|]*)`),
	},
	{
		name: "PrestaShop", signs: [][]string{{"id_order"}},
		columns: map[int][]string{fieldState: {"order_state", "status", "current_state"}, fieldDate: {"date_add"}, fieldUpdated: {"date_upd"}},
		states: map[string]string{ // as a new shop numbers them
			"1": "awaiting check payment", "2": "payment accepted", "3": "processing in progress", "4": "shipped", "5": "delivered",
			"6": "cancelled", "7": "refunded", "8": "payment error", "9": "on backorder (paid)", "10": "awaiting bank wire payment",
			"11": "remote payment accepted", "12": "on backorder (not paid)", "13": "awaiting cash on delivery validation",
		},
	},
	{name: "Amazon", signs: [][]string{{"amazon-order-id"}}, columns: map[int][]string{fieldOrder: {"amazon-order-id"}}},
	{
		name: "eBay", signs: [][]string{{"Sales Record Number"}, {"Item Number"}}, summaries: true, footer: true,
		columns: map[int][]string{
			fieldProduct: {"Item Number"}, fieldOrder: {"Order Number", "Sales Record Number"}, fieldLine: {"Transaction ID"}, fieldBuyer: {"Buyer Username", "User Id"},
		},
	},
	{
		name: "Etsy", signs: [][]string{{"Listing ID"}, {"Sale Date"}, {"Order ID"}}, dateOrder: dates.MonthFirst,
		columns: map[int][]string{fieldProduct: {"Listing ID"}, fieldLine: {"Transaction ID"}},
	},
	{
		name: "Etsy", signs: [][]string{{"Number of Items"}, {"Sale Date"}, {"Order ID"}}, dateOrder: dates.MonthFirst, lines: "Etsy's Sold Order Items",
		columns: map[int][]string{fieldProduct: {}, fieldBuyer: {"Buyer User ID", "Buyer"}},
	},
	{
		name: "Square", signs: [][]string{{"Price Point Name"}, {"Transaction ID"}}, byTitle: true,
		columns: map[int][]string{fieldProduct: {"SKU"}, fieldTitle: {"Item"}},
	},
}

// platformOf returns a platform with no name if the header is no known export's.
func platformOf(m *table.Mapping) *platform {
	for i := range platforms {
		lacks := func(group []string) bool {
			return !slices.ContainsFunc(group, func(header string) bool { return m.Find(header, table.LinePrefix+header) >= 0 })
		}
		if !slices.ContainsFunc(platforms[i].signs, lacks) {
			return &platforms[i]
		}
	}
	return new(platform)
}
