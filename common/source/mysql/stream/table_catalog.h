// What following needs of one table, and the marks by which a change to it shows that the binary
// log may not have.
#pragma once

#include "common/source/database.h"
#include "common/source/mysql/stream/cascades.h"

namespace reckon::mysql {

struct TableCatalog {
  std::vector<Obstacle> obstacles;
  // Changes with the definition or the InnoDB id of the table or of one of its ancestors. So it
  // also shows a TRUNCATE or a swap of two tables, which write no row.
  std::string mark;
  std::vector<CascadingParent> ancestors;
  // MariaDB dates a definition in whole seconds, so the mark may miss a change that comes sooner
  // than this.
  absl::Duration blind_for;
};

// It reads the list of all of InnoDB's tables, which is slow on a server with many.
absl::StatusOr<TableCatalog> ReadTableCatalog(Connection& connection, const QualifiedName& table);

// The settings that keep these tables out of the binary log or the performance schema.
absl::StatusOr<std::vector<Obstacle>> FindExclusions(Connection& connection,
                                                     std::span<const QualifiedName> tables);

// A LIKE pattern that fits a name as InnoDB spells it for its files, and few others. No I/O.
std::string InnodbNamePattern(std::string_view name);

}  // namespace reckon::mysql
