package main

import "slices"

type product struct {
	ID, Title, Price string
	SoldOut          bool
}

// catalog stands in for the shop's database. lists.csv ranks all but the last.
var catalog = []product{
	{ID: "B0BOTTLE", Title: "Steel water bottle", Price: "$19"},
	{ID: "B0KETTLE", Title: "Gooseneck kettle", Price: "$54"},
	{ID: "B0HELMET", Title: "Commuter bike helmet", Price: "$65"},
	{ID: "B0LIGHTS", Title: "Rechargeable bike lights", Price: "$28", SoldOut: true},
	{ID: "B0PAN", Title: "Cast-iron pan", Price: "$39"},
	{ID: "B0TENT", Title: "Two-person tent", Price: "$189"},
	{ID: "B0LOCK", Title: "Folding bike lock", Price: "$72"},
	{ID: "B0KNIFE", Title: "Chef's knife", Price: "$85", SoldOut: true},
	{ID: "B0STOVE", Title: "Pocket camp stove", Price: "$44"},
	{ID: "B0WHISK", Title: "Balloon whisk", Price: "$9"},
}

// findProduct makes a bare product of an unknown id, so that the shop can be
// pointed at any ranking.
func findProduct(id string) (p product, known bool) {
	if i := slices.IndexFunc(catalog, func(p product) bool { return p.ID == id }); i >= 0 {
		return catalog[i], true
	}
	return product{ID: id, Title: id}, false
}

func inStock(yield func(id string) bool) {
	for _, p := range catalog {
		if !p.SoldOut && !yield(p.ID) {
			return
		}
	}
}
