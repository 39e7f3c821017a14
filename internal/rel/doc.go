// Package rel defines the logical plan: relational nodes, scalar expressions and what follows from them.
//
// Nodes and expressions are immutable and made by constructors, which derive their [Props] and
// [Facts] once. A [Column] is known by its id throughout a statement, so rewrites never renumber
// anything. Expressions keep the form that the user wrote, without implicit casts, which lets any of
// them be printed for a node and mean the same there.
package rel
