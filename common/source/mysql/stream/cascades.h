// The foreign keys through which a write to another table changes this one. InnoDB neither logs nor
// counts the rows that it changes so.
#pragma once

#include <set>

#include "common/source/mysql/stream/logged_table.h"

namespace reckon::mysql {

// A table whose writes may cascade.
struct CascadingParent {
  QualifiedName name;
  bool on_delete = false;
  // The columns whose updates cascade, with their case folded.
  std::set<std::string> on_update;

  bool operator==(const CascadingParent&) const = default;
};

// The parents with CASCADE, SET NULL or SET DEFAULT in a table's CREATE statement. No I/O.
std::vector<CascadingParent> ParseCascadingParents(std::string_view database,
                                                   std::string_view definition);

// Those parents, their parents, and so on, each once. The table itself may be among them. Fails if
// this user may not see the definition of one.
absl::StatusOr<std::vector<CascadingParent>> ListCascadingAncestors(Connection& connection,
                                                                    const QualifiedName& table);

}  // namespace reckon::mysql
