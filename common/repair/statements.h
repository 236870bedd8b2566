// Turns writes into SQL, with the conditions that guard them. Whatever differs between engines
// comes from the Writer and from its description of the table. No I/O.
#pragma once

#include "common/repair/row_write.h"

namespace reckon::repair {

// Two temporary tables of a script. A check stops the script by putting a NULL into the first,
// which refuses it. The second has a row while some row of the current cycle is not as it was seen.
inline constexpr std::string_view kGuardTable = "reckon_guard";
inline constexpr std::string_view kMovedTable = "reckon_moved";

// The statements of one transaction, without those that begin and end it.
struct Statements {
  // How many rows a statement has to match or give, and what any other number means.
  struct Expectation {
    const WriteGroup* group = nullptr;
    uint64_t rows = 0;
    // The foreign key that the write would break. If this is null, the target's row has changed.
    const ForeignKeyEnd* broken = nullptr;
    // The write would break it as a child with no parent, and not as a parent with children.
    bool lacks_parent = false;
  };

  std::vector<BoundSql> sql;
  // One for each statement.
  std::vector<Expectation> expectations;
};

// A cycle has a transaction to itself. Other groups share one if they agree about triggers.
bool CanShareTransaction(const WriteGroup& first, const WriteGroup& next);
TransactionNeeds NeedsOf(const WriteGroup& first);

// Statements with bound parameters. The caller must check their expectations, and afterwards how
// many copies of each row there are.
Statements BoundStatements(const Writer& writer, std::span<const WriteGroup* const> groups);

// Statements with literals, which check themselves. If a row has changed since it was seen, its
// statement or its whole cycle writes nothing. A cycle that would break a foreign key fails.
Statements ScriptStatements(const Writer& writer, std::span<const WriteGroup* const> groups);

// A statement that stops a script unless the condition is true.
std::string Assertion(const Writer& writer, std::string_view condition);

}  // namespace reckon::repair
