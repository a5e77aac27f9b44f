// Package builder makes rankfiles.
//
// [Rank] makes one from a shop's orders, and [Explain] says how a product came by
// its ranks. [Build] makes one from lists that something else has sorted, and
// [Write] from a few lists in memory. For a lake, [Count] writes the units that
// count and [Spark] sorts them into lists.
//
// The bytes depend on the content alone, not on the order of rows, the format of
// files or the machine. After an error, what was written is of no use, so write
// to a temporary file and rename it. Errors name an option by its flag in the
// salesrank command, such as --buyer-cap for BuyerCap.
package builder
