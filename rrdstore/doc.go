// Package rrdstore keeps a large tree of RRD files up to date cheaply.
//
// A caller names each [Series] once, and then commits a [Batch] of samples at a
// time. When Commit returns, the samples are in a journal and survive the death
// of the process; about a second later they survive a loss of power. They wait
// in memory, a few bytes each, while the store goes round the files at a steady
// rate. [Store.Fetch] includes them. Other programs see them after
// [Options.MaxDelay] at the latest, or after [Store.Flush].
//
// Existing files are used in place, each by its own header. A file that cannot
// be written is left alone and listed in [Store.Troubles]; its samples wait, and
// other files are not affected.
//
// A caller with a log of its own sets [Options.NoJournal], and trims that log as
// [Store.WhenDurable] allows. One with a history of its own sets [Options.Past].
//
// A Store and a Dir are safe for concurrent use, and a Batch is not.
// docs/storage.md describes the tree, and what becomes of odd values.
package rrdstore
